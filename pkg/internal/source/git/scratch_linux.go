package git

import (
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// scratchFile lives in memory, since the hub has no disk that it can write to.
func scratchFile() (_ *os.File, release func(), _ error) {
	fd, err := unix.MemfdCreate("scratch", unix.MFD_CLOEXEC)
	if err != nil {
		return nil, nil, err
	}
	file := os.NewFile(uintptr(fd), fmt.Sprint("/proc/self/fd/", fd))
	return file, func() { _ = file.Close() }, nil
}
