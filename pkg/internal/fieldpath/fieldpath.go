// Package fieldpath writes and reads the paths that findings and rules name, as in
// .spec.rules[*].timeout. A finding's path is made of a schema's words alone:
// indexes, map keys and unknown fields are users' data, and all read [*].
package fieldpath

import (
	"strconv"
	"strings"
)

// Path is the place of a field in an object.
type Path string

// Root is the object itself.
const Root Path = "."

// special has the characters that a key has to be quoted for.
const special = ".[]\" \t\r\n"

// Child returns the path of a property of p.
func (p Path) Child(name string) Path {
	if name == "" || strings.ContainsAny(name, special) {
		return p + Path("["+strconv.Quote(name)+"]")
	}
	if p == Root {
		return p + Path(name)
	}
	return p + Path("."+name)
}

// Each returns the path of the items or map values of p.
func (p Path) Each() Path { return p + "[*]" }

// Contains reports whether other is p or lies under it.
func (p Path) Contains(other Path) bool {
	rest, ok := strings.CutPrefix(string(other), string(p))
	return ok && (p == Root || rest == "" || rest[0] == '.' || rest[0] == '[')
}

// InStatus reports whether p is .status or lies under it.
func (p Path) InStatus() bool { return Path(".status").Contains(p) }
