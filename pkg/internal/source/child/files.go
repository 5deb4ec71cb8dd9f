package child

import (
	"errors"
	"io/fs"

	"github.com/crdfleet/crdfleet/pkg/internal/source/tree"
)

// Files is a child's view of the tree that it was given. The parent follows the
// links and does the reading, by the rules that hold for any source.
type Files struct{ ask func(lookup) answer }

// A File is a file or folder of the tree.
type File struct {
	Name     string // as the user knows it
	Resolved string // with no symbolic link left in it
	IsDir    bool
}

// Find follows a route from the top of the tree. Errors call it name. If nothing
// is there, not even a link, absent says so as well.
func (f Files) Find(name, route string) (file File, absent bool, err error) {
	a := f.ask(lookup{Name: name, Route: route})
	return a.File, a.Absent, a.Failure.err()
}

// Read returns what a file holds.
func (f Files) Read(file File) ([]byte, error) {
	a := f.ask(lookup{Name: file.Name, Route: file.Resolved, Read: true})
	return a.Data, a.Failure.err()
}

type lookup struct {
	Name, Route string
	Read        bool
}

type answer struct {
	File    File
	Data    []byte
	Absent  bool
	Failure *failure
}

// A lender answers a child's lookups.
type lender struct {
	tree.Resolver
	total tree.Tally
	// last names the file that was read last.
	last string
}

func (l *lender) answer(asked lookup) answer {
	e, err := l.Resolve(asked.Name, ".", asked.Route)
	if err != nil {
		_, there := fs.Lstat(l.FS, asked.Route)
		return answer{Absent: errors.Is(there, fs.ErrNotExist), Failure: failureOf(err)}
	}
	a := answer{File: File{e.Name, e.Resolved, e.Info.IsDir()}}
	if asked.Read {
		l.last = e.Name
		if a.Data, err = l.ReadEntry(e, &l.total); err != nil {
			return answer{Failure: failureOf(err)}
		}
	}
	return a
}
