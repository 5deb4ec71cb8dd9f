//go:build !linux

package git

import "os"

func scratchFile() (_ *os.File, release func(), _ error) {
	file, err := os.CreateTemp("", "crdfleet")
	return file, func() { _, _ = file.Close(), os.Remove(file.Name()) }, err
}
