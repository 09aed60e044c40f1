// Package driver is the part of the CUDA driver API that ridge uses. The default build loads the
// driver at run time, and the gorgonia build tag links it through gorgonia.org/cu.
//
// That build cannot be the default. Package cu exits before main where there is no GPU, so even an analysis would
// need one. It also needs cgo and the headers of CUDA 12 (not 13), which rules out cross-compiling with Go alone.
package driver

// The dynamic types of these handles belong to the implementation.
type (
	// Context is a CUcontext.
	Context any
	// Module is a CUmodule.
	Module any
	// Function is a CUfunction.
	Function any
	// Event is a CUevent.
	Event any
)

// Pointer is an address in device memory.
type Pointer uint64

// Devices is the calls that need no context. A device is its index.
type Devices interface {
	// Version returns the newest CUDA that the driver supports: 12040 is 12.4.
	Version() (int, error)
	Count() (int, error)
	Name(device int) (string, error)
	Attribute(device int, attribute Attribute) (int, error)
	TotalBytes(device int) (int64, error)
	CanAccessPeer(device, peer int) (bool, error)

	// Retain returns the device's primary context, which lasts until the matching Release.
	Retain(device int) (Context, error)
	Release(device int) error
	// SetCurrent gives the calling thread a context.
	SetCurrent(context Context) error
}

// Driver is a loaded driver. Its own methods act on the calling thread's context, so the goroutine
// must be locked to its thread. All work goes to the default stream.
type Driver interface {
	Devices

	Synchronize() error
	EnablePeer(peer Context) error

	FreeBytes() (int64, error)
	Allocate(bytes int64) (Pointer, error)
	Free(pointer Pointer) error
	// Pin allocates page-locked host memory, which kernels can read at the same address.
	Pin(bytes int64) ([]byte, error)
	Unpin(memory []byte) error
	// Write may return before the data has arrived, but not before it has been read.
	Write(to Pointer, data []byte) error
	Read(data []byte, from Pointer) error
	// QueueWrite and QueueRead take memory from Pin, and return before the copy is made.
	QueueWrite(to Pointer, pinned []byte) error
	QueueRead(pinned []byte, from Pointer) error
	// CopyPeer queues a copy between two devices.
	CopyPeer(to Pointer, toContext Context, from Pointer, fromContext Context, bytes int64) error

	// Compile loads a module. Its error includes the compiler's first message.
	Compile(ptx string) (Module, error)
	Unload(module Module) error
	Function(module Module, name string) (Function, error)
	// BlocksPerSM returns how many blocks of a function an SM holds at once.
	BlocksPerSM(function Function, threads int) (int, error)
	// Launch queues a kernel. Each argument is in the low bytes of its slot.
	Launch(function Function, blocks, threads int, arguments []uint64) error

	NewEvent() (Event, error)
	DestroyEvent(event Event) error
	Record(event Event) error
	// Seconds returns the time between two events that have happened.
	Seconds(start, stop Event) (float64, error)
}

// Attribute is a CUdevice_attribute.
type Attribute int32

// The attributes in use.
const (
	ClockKHz        Attribute = 13
	SMs             Attribute = 16
	Integrated      Attribute = 18
	ComputeMode     Attribute = 20
	ECC             Attribute = 32
	PCIBus          Attribute = 33
	PCIDevice       Attribute = 34
	MemoryClockKHz  Attribute = 36
	MemoryBusBits   Attribute = 37
	L2Bytes         Attribute = 38
	PCIDomain       Attribute = 50
	CapabilityMajor Attribute = 75
	CapabilityMinor Attribute = 76
	FP32PerFP64     Attribute = 87
	// HostPageTables is set where the link to the host is coherent, as on Grace Hopper.
	HostPageTables Attribute = 100
)

// ComputeProhibited is the ComputeMode in which no context can be made.
const ComputeProhibited = 2

// OldestVersion is the first driver with the calls and the PTX in use.
const OldestVersion = 11000
