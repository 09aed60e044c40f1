package roofline

import "encoding/json"

// Group is the sum over the ops that have one Op.Group. What is true only of a whole workload, such as
// whether it fits, is left out. A group whose ops have different verdicts lies under the roof, since their times add.
type Group struct {
	Name string `json:"name"`
	Total
}

// MarshalJSON puts the name before the keys of the total.
func (g Group) MarshalJSON() ([]byte, error) {
	name, err := json.Marshal(struct {
		Name string `json:"name"`
	}{g.Name})
	if err != nil {
		return nil, err
	}
	total, err := json.Marshal(g.Total)
	if err != nil || len(total) <= len("{}") {
		return name, err
	}
	return append(append(name[:len(name)-1], ','), total[1:]...), nil
}

// sumGroups lists the groups in the order of their first ops.
func (a *Analysis) sumGroups() {
	members := map[string][]Result{}
	for _, r := range a.Ops {
		if r.Group == "" {
			continue
		}
		if members[r.Group] == nil {
			a.Groups = append(a.Groups, Group{Name: r.Group})
		}
		members[r.Group] = append(members[r.Group], r)
	}
	for i, group := range a.Groups {
		part := Analysis{Machine: a.Machine, Level: a.Level, Ops: members[group.Name]}
		part.sum()
		var all Result
		for _, r := range part.Ops {
			all = all.Plus(r)
		}
		part.Total.FitsCache, part.Total.CacheSeconds = a.Total.FitsCache, all.CacheSeconds
		a.Groups[i].Total = part.Total
	}
}
