package helm

import (
	"maps"
	"slices"
	"text/template"
	"time"
)

// Two renders have to differ wherever any two might, and nowhere else. Keys and
// certificates see to that by themselves. These functions would do so only by luck.
var (
	asItIs = template.FuncMap{
		"keys": sortedKeys, "values": sortedValues,
		"randInt": func(least, _ int) int { return least },
	}
	anotherTime = template.FuncMap{
		"keys": sortedKeys, "values": sortedValues,
		"randInt": func(_, limit int) int { return limit - 1 },
		"now":     func() time.Time { return time.Now().AddDate(1, 1, 1).Add(time.Hour + time.Minute + time.Second) },
	}
)

func sortedKeys(dicts ...map[string]any) []string {
	keys := []string{}
	for _, dict := range dicts {
		keys = append(keys, slices.Sorted(maps.Keys(dict))...)
	}
	return keys
}

func sortedValues(dict map[string]any) []any {
	values := []any{}
	for _, key := range sortedKeys(dict) {
		values = append(values, dict[key])
	}
	return values
}
