package config

import (
	"math"
	"runtime/debug"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// LimitMemory has the garbage collector keep the process within 90% of its container's
// limit, unless GOMEMLIMIT is set. It must come before Load, which sizes the caches by that.
func LimitMemory() {
	_, _ = memlimit.Set() // it fails where there are no cgroups, and then there is no limit
}

// usableMemory is the collector's limit. Without one the machine is probably shared, so it is a quarter of the machine's.
func usableMemory() Bytes {
	if limit := debug.SetMemoryLimit(-1); limit != math.MaxInt64 {
		return Bytes(limit)
	}
	if total, err := memlimit.FromSystem(); err == nil {
		return Bytes(total / 4)
	}
	return 1 << 30
}

// defaultCaches together take under a third of usable. The collector needs as much again to work in, and requests and streams the rest.
func defaultCaches(usable Bytes) (posts, readers Bytes) {
	return min(max(usable/4, 1<<20), 1<<30), min(usable/16, 256<<20)
}
