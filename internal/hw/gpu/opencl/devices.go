// Package opencl measures any device that has an OpenCL 1.2 driver, which it loads at run time.
package opencl

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"

	"github.com/ridge/ridge/internal/base/units"
	"github.com/ridge/ridge/internal/hw/bench"
	"github.com/ridge/ridge/internal/hw/cpu"
	"github.com/ridge/ridge/internal/hw/gpu"
	"github.com/ridge/ridge/roofline"
)

// List returns the devices of all platforms, or one entry that says why there are none.
func List() []bench.Listing {
	devices, err := systemDevices()
	if err != nil {
		return []bench.Listing{{ID: "opencl", Reason: err.Error()}}
	}
	listings := make([]bench.Listing, len(devices))
	for i, d := range devices {
		listings[i] = bench.Listing{
			ID: d.id, Name: d.name, Kind: d.kind(), MemoryBytes: d.memoryBytes,
			Available: d.unusable == "", Reason: d.unusable,
		}
	}
	return listings
}

// Open opens a device by its place in List. No option applies to it.
func Open(index int, _ bench.Options) (bench.Target, error) {
	devices, err := systemDevices()
	if err != nil {
		return nil, err
	}
	if index < 0 || index >= len(devices) {
		return nil, fmt.Errorf("there is no opencl:%d; the last OpenCL device is %s (see ridge devices)", index, devices[len(devices)-1].id)
	}
	b, err := devices[index].open()
	if err != nil {
		return nil, err
	}
	return gpu.NewTarget(b), nil
}

// device is what a driver says of one of its devices.
type device struct {
	cl       *api
	handle   handle
	id, name string
	// unusable is the reason why it cannot be opened.
	unusable string
	details  map[string]string

	isCPU, sharesHostMemory     bool
	computeUnits, maxGroup      int
	vectorBytes                 int
	memoryBytes, maxAllocation  int64
	localMemoryBytes            int64
	hasFP64, hasFP16, usesClang bool
}

func systemDevices() ([]device, error) {
	cl, err := systemAPI()
	if err != nil {
		return nil, err
	}
	return cl.devices()
}

// handles asks for the length of a list, and then for the list.
func handles(get func(capacity uint32, list *handle, count *uint32) status) ([]handle, status) {
	var count uint32
	if s := get(0, nil, &count); s != success || count == 0 {
		return nil, s
	}
	list := make([]handle, count)
	if s := get(count, &list[0], nil); s != success {
		return nil, s
	}
	return list, success
}

// devices returns at least one device. Those that are not CPUs come first, so that opencl:0 is the GPU.
func (cl *api) devices() ([]device, error) {
	defer keepSignalHandlers()()
	platforms, s := handles(cl.getPlatformIDs)
	if s != success && s != platformNotFound {
		return nil, s.check("clGetPlatformIDs")
	}
	if len(platforms) == 0 {
		return nil, errors.New("no OpenCL platform: the library is there, but no driver is registered with it; " +
			"install your device's OpenCL driver")
	}
	var others, cpus []device
	var empty []string
	for _, platform := range platforms {
		name := cString(query(func(capacity size, value *byte, length *size) status {
			return cl.getPlatformInfo(platform, platformName, capacity, value, length)
		}))
		// One broken driver must not hide the devices of the others.
		list, s := handles(func(capacity uint32, list *handle, count *uint32) status {
			return cl.getDeviceIDs(platform, deviceTypeAll, capacity, list, count)
		})
		if len(list) == 0 {
			empty = append(empty, cmp.Or(s, deviceNotFound).check(name).Error())
		}
		for _, h := range list {
			if d := cl.describe(h, name); d.isCPU {
				cpus = append(cpus, d)
			} else {
				others = append(others, d)
			}
		}
	}
	devices := slices.Concat(others, cpus)
	if len(devices) == 0 {
		return nil, fmt.Errorf("no OpenCL device (%s); check that its kernel driver is loaded and that you may use it "+
			"(on Linux, the render group)", strings.Join(empty, ", "))
	}
	for i := range devices {
		devices[i].id = fmt.Sprintf("opencl:%d", i)
	}
	return devices, nil
}

func (cl *api) describe(h handle, platform string) device {
	property := func(name uint32) []byte {
		return query(func(capacity size, value *byte, length *size) status {
			return cl.getDeviceInfo(h, name, capacity, value, length)
		})
	}
	text := func(name uint32) string { return cString(property(name)) }
	number := func(name uint32) int64 {
		return int64(binary.LittleEndian.Uint64(append(property(name), make([]byte, 8)...)))
	}
	extensions, kinds := strings.Fields(text(deviceExtensions)), number(deviceType)
	d := device{
		cl: cl, handle: h, name: text(deviceName),
		isCPU:            kinds&deviceTypeCPU != 0 && kinds&deviceTypeGPU == 0,
		sharesHostMemory: number(deviceUnifiedMemory) != 0,
		computeUnits:     int(max(number(deviceComputeUnits), 1)),
		maxGroup:         int(max(number(deviceMaxGroupSize), 1)),
		vectorBytes:      int(min(max(4*number(deviceNativeFloatWidth), 16), 64)),
		memoryBytes:      number(deviceMemorySize),
		maxAllocation:    number(deviceMaxAllocation),
		localMemoryBytes: number(deviceLocalMemorySize),
		hasFP64:          slices.Contains(extensions, "cl_khr_fp64") || number(deviceDoubleConfig) != 0,
		hasFP16:          slices.Contains(extensions, "cl_khr_fp16"),
		usesClang:        platform == "Portable Computing Language" || slices.Contains(extensions, "cl_amd_device_attribute_query"),
		details: map[string]string{
			"platform": platform, "vendor": text(deviceVendor), "driver": text(driverVersion),
			"opencl_version": text(deviceVersion), "reported_cache": units.Capacity(float64(number(deviceCacheSize))),
		},
	}
	if d.isCPU {
		// A driver may ignore affinity. Groups that took turns on a CPU would each fit a nearer cache.
		d.computeUnits = min(d.computeUnits, runtime.NumCPU())
	}
	// A driver without cl_khr_pci_bus_info gives no answer.
	var pci struct{ Domain, Bus, Device, Function uint32 }
	if _, err := binary.Decode(property(devicePCIBusInfo), binary.LittleEndian, &pci); err == nil {
		d.details[gpu.PCIAddressDetail] = fmt.Sprintf("%08x:%02x:%02x.%x", pci.Domain, pci.Bus, pci.Device, pci.Function)
	}
	// AMD's name for a device is its architecture, such as gfx942.
	if slices.Contains(extensions, "cl_amd_device_attribute_query") {
		d.details["architecture"] = d.name
		d.name = cmp.Or(text(deviceBoardNameAMD), d.name)
	}
	switch version := text(deviceVersion); {
	case number(deviceAvailable) == 0:
		d.unusable = "its driver reports it as not available"
	case number(deviceCompilerAvailable) == 0:
		d.unusable = "its driver has no OpenCL compiler"
	case strings.HasPrefix(version, "OpenCL 1.0"), strings.HasPrefix(version, "OpenCL 1.1"):
		d.unusable = "its driver has " + version + ", and ridge needs 1.2"
	}
	return d
}

func (d device) kind() string {
	if d.isCPU {
		return "cpu"
	}
	return "gpu"
}

func (d device) info() bench.Info {
	dtypes := []roofline.DType{roofline.FP32}
	if d.hasFP64 {
		dtypes = []roofline.DType{roofline.FP64, roofline.FP32}
	}
	info := bench.Info{
		ID: d.id, Name: d.name, Kind: d.kind(), ISA: "opencl-1.2", Threads: d.computeUnits,
		// OpenCL does not tell how much memory is free.
		MemoryBytes: d.memoryBytes, AvailableBytes: d.memoryBytes / 10 * 8, MaxArrayBytes: d.maxAllocation,
		StreamDTypes: dtypes, GEMMDTypes: dtypes, MatrixUnitsUnreachable: true, Details: d.details,
	}
	if !d.isCPU {
		// Drivers disagree on which level the reported cache is, so size arrays well past any.
		// 1 GiB is four times the 256 MiB cache of an MI300X.
		info.MinMainArrayBytes = 1 << 30
	}
	if d.isCPU || d.sharesHostMemory {
		d.applyHostLimits(&info)
	}
	return info
}

// applyHostLimits takes from the operating system what a driver does not know: the memory that the
// process may have, and the caches of a CPU.
func (d device) applyHostLimits(info *bench.Info) {
	target, err := cpu.Open(bench.Options{})
	if err != nil {
		info.Warnings = append(info.Warnings, fmt.Sprintf("the host's free memory and caches are unknown: %v", err))
		return
	}
	host := target.Info()
	_ = target.Close() // It has run nothing.
	info.AvailableBytes = min(info.AvailableBytes, host.AvailableBytes)
	if d.isCPU {
		info.Caches, info.MemoryTechnology, info.Sockets = host.Caches, host.MemoryTechnology, host.Sockets
		info.Warnings = append(info.Warnings,
			d.id+" is a CPU behind an OpenCL driver, not a GPU; the device cpu (--device cpu) measures it with native kernels")
	}
}
