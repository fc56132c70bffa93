package rss

import "golang.org/x/sys/unix"

// Physical returns the machine's memory in bytes.
func Physical() int64 {
	var info unix.Sysinfo_t
	if unix.Sysinfo(&info) != nil {
		return 1 << 40
	}
	return int64(info.Totalram) * int64(info.Unit)
}
