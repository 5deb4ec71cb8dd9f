package yamltext

import (
	"fmt"

	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
)

// FileError is a fault in one file.
type FileError struct {
	// Place is the file's name, followed by a colon and the line if that is known.
	Place string
	// Err may quote the file.
	Err error
}

func (e *FileError) Error() string { return fmt.Sprintf("%s: %v", excerpt.Escape(e.Place), e.Err) }
func (e *FileError) Unwrap() error { return e.Err }
