package gemmkernel

import (
	"context"
	"fmt"
	"slices"

	"github.com/ridge/ridge/internal/hw/cpu/isa"
)

// Kernels are those that multiply some Types on this CPU.
type Kernels[T Word] struct {
	// Types are as they were asked for, except that A is Uint8 for Int8 where the unit takes no other.
	// VNNI multiplies unsigned by signed bytes, which is why oneDNN's and MKL's activations are unsigned too.
	Types Types
	// sets has the likeliest first. On some chips another of its family is faster.
	sets []*kernelSet[T]
}

// PlainKernels returns a family's kernels for fp32 or fp64, which Guard checks.
func PlainKernels[T Word](family isa.Family) Kernels[T] {
	return Kernels[T]{sets: setsFor[T](family, Types{})[:1]}
}

// CheckedKernels returns the best kernels that a family allows for the types, once they have matched their twins.
func CheckedKernels[T Word](ctx context.Context, family isa.Family, types Types) (Kernels[T], error) {
	sets := setsFor[T](family, types)
	if sets == nil {
		return Kernels[T]{}, fmt.Errorf("there are no kernels for %s", types)
	}
	k := Kernels[T]{Types: sets[0].types}
	for _, set := range sets {
		if set.family != sets[0].family || set.types != k.Types || (k.sets != nil && set.wide == nil) {
			continue
		}
		if k.sets = append(k.sets, set); types == (Types{}) {
			continue
		}
		if err := narrowGuard.Try(ctx, set.subject()); err != nil {
			return k, err
		}
	}
	return k, nil
}

// HasUnit reports whether a family multiplies the types as they are, and not as fp32 or in plain Go.
func HasUnit[T Word](family isa.Family, types Types) bool {
	set := setsFor[T](family, types)[0]
	return set.numbers(set.unit) > set.unit
}

// setsFor returns the rows of the table that the CPU has the instructions for, in the table's order.
func setsFor[T Word](family isa.Family, types Types) (sets []*kernelSet[T]) {
	families := family.AndNarrower()
	for _, row := range slices.Concat(assemblySets, portableSets) {
		set, ok := row.(*kernelSet[T])
		if ok && set.types.signed() == types.signed() && slices.Contains(families, set.family) &&
			(set.extension == "" || set.extension.OnChip()) {
			sets = append(sets, set)
		}
	}
	return sets
}

func (t Types) signed() Types {
	if t.A == Uint8 {
		t.A = Int8
	}
	return t
}

func (t Types) String() string {
	names := [...]string{"fp32", "bf16", "int8", "uint8", "scaled int8", "scaled int4", "scaled int8"}
	return names[t.A] + " by " + names[t.B]
}

// subject is the name under which narrowGuard tries a set.
func (s *kernelSet[T]) subject() string { return s.types.String() + " in " + s.name }
