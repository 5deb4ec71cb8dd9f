package suggest

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/internal/engine/shape"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// adapt returns the expression that gives self, a value of old, the type of now, and
// the part of now that then holds it. held is nil if there is no plain way.
func adapt(self string, old, now *shape.Schema) (value string, held *shape.Schema) {
	scalar := func(s *shape.Schema) bool { return s.Type != "object" && s.Type != "array" }
	switch {
	case old.Type == "array" && now.Type == "array":
		if value, held = adapt("item", shape.Item(old), shape.Item(now)); held == nil {
			return "", nil
		} else if value == "item" {
			return self, now
		}
		return fmt.Sprintf("%s.map(item, %s)", self, value), &shape.Schema{Type: "array"}
	case old.Type == now.Type, now.Type == "" && (!now.XIntOrString || scalar(old)), old.Type == "integer" && now.Type == "number":
		return self, now
	case now.Type == "array":
		value, held = adapt(self, old, shape.Item(now))
		return "[" + value + "]", held
	case old.Type == "array" && (old.MaxItems == nil || *old.MaxItems == 1) && shape.Item(old).Type == now.Type:
		return self + "[0]", &shape.Schema{}
	case scalar(old) && now.Type == "object":
		// The value becomes the one field that the object needs, or has.
		names := now.Required
		if len(names) == 0 {
			names = slices.Collect(maps.Keys(now.Properties))
		}
		if len(names) == 1 && now.Properties[names[0]].Type == old.Type {
			return fmt.Sprintf("{%s: %s}", literal(names[0]), self), new(now.Properties[names[0]])
		}
	case scalar(old) && now.Type == "string" && now.Enum == nil:
		return "string(" + self + ")", now
	case (old.Type == "string" || old.XIntOrString) && old.Enum == nil && now.Type == "integer":
		return "int(" + self + ")", now
	}
	return "", nil
}

// celTypes has CEL's name for each type of a schema.
var celTypes = map[string]string{"string": "string", "integer": "int", "boolean": "bool", "array": "list", "object": "map", "number": "double"}

type unit struct {
	suffix string
	millis int
}

var units = map[string]unit{
	"ms": {"ms", 1}, "millis": {"ms", 1}, "milliseconds": {"ms", 1}, "sec": {"s", 1000}, "secs": {"s", 1000}, "seconds": {"s", 1000},
	"minutes": {"m", 60_000}, "hours": {"h", 3_600_000},
}

func unitOf(path fieldpath.Path) unit {
	segments := path.Segments()
	name := append([]string{""}, words(segments[len(segments)-1].Key)...)
	return units[name[len(name)-1]]
}

// inUnit corrects a value for the units of time that the two names end in.
func inUnit(value string, from, to fieldpath.Path, old *shape.Schema) string {
	switch a, b := unitOf(from), unitOf(to); {
	case old.Type != "integer" || a == b || a.millis == 0:
	case value == "string(self)" && b.millis == 0:
		return value + " + " + literal(a.suffix)
	case value == "self" && b.millis > a.millis:
		return fmt.Sprintf("self / %d", b.millis/a.millis)
	case value == "self" && b.millis > 0:
		return fmt.Sprintf("self * %d", a.millis/b.millis)
	}
	return value
}

// literal writes a scalar in CEL.
func literal(value any) string {
	text, isText := value.(string)
	if !isText {
		return fmt.Sprint(value)
	}
	if quoted := strconv.Quote(text); strings.ContainsAny(quoted[1:len(quoted)-1], `'\`) {
		return quoted
	}
	return "'" + text + "'"
}

// choices returns the values of an enum that are text.
func choices(s *shape.Schema) (all []string) {
	for _, choice := range s.Enum {
		var text *string
		if json.Unmarshal(choice.Raw, &text) == nil && text != nil {
			all = append(all, *text)
		}
	}
	return all
}

// successor returns the added value of an enum that is most like one that is gone.
func successor(gone string, added []string) (best string, found bool) {
	most := 0.0
	for _, value := range added {
		like := overlap(words(gone), words(value))
		if strings.EqualFold(gone, value) {
			like = 1
		}
		if like > most {
			best, most, found = value, like, true
		} else if like == most {
			found = false
		}
	}
	return best, found
}
