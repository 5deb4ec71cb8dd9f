package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/crdfleet/crdfleet/pkg/apis/v1alpha1"
	"github.com/crdfleet/crdfleet/pkg/compat"
	"github.com/crdfleet/crdfleet/pkg/internal/excerpt"
	"github.com/crdfleet/crdfleet/pkg/internal/fieldpath"
)

// change is one line of a diff.
type change struct {
	compat.Change
	// count is how many changes the line stands for.
	count  int
	weight weight
}

// weight says which changes a reviewer should see, if not all fit.
type weight int

const (
	minor weight = iota
	// widens adds a field, or loosens one.
	widens
	// risky has a finding.
	risky
	// removes takes something away.
	removes
	// versions adds or removes a version.
	versions
)

// weighChanges returns nil only for nil.
func weighChanges(changes []compat.Change, findings []v1alpha1.Finding) []change {
	if changes == nil {
		return nil
	}
	found := map[string]bool{}
	for _, f := range findings {
		found[locate(f.Version, f.Path)] = true
	}
	weighed := make([]change, len(changes))
	for i, c := range changes {
		w := minor
		switch {
		case c.Version != "" && c.Detail == "version "+c.Version, strings.HasPrefix(c.Detail, "storage version"):
			w = versions
		case c.Kind == compat.ChangeRemoved:
			w = removes
		case c.Path != "" && found[locate(c.Version, c.Path)]:
			w = risky
		case c.Path != "" || c.Kind == compat.ChangeAdded:
			w = widens
		}
		weighed[i] = change{c, 1, w}
	}
	return weighed
}

// foldChanges makes one line of the changes of one kind under one field, such as
// .spec.alerting. Those to the fields of .spec itself go under that.
func foldChanges(changes []change) []change {
	var groups [][]change
	index := map[compat.Change]int{}
	for _, c := range changes {
		key := c.Change
		if c.Path != "" {
			segments := fieldpath.Path(c.Path).Segments()
			key.Path, key.Detail = string(fieldpath.Join(segments[:max(min(len(segments)-1, 2), 0)])), c.gist()
		}
		i, known := index[key]
		if !known {
			i, index[key], groups = len(groups), len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], c)
	}
	var folded []change
	for _, group := range groups {
		folded = append(folded, fold(group))
	}
	return folded
}

// gist is the detail less its values, and less the type of a new field.
func (c change) gist() string {
	gist, _, hasValues := strings.Cut(c.Detail, ": ")
	if c.Kind == compat.ChangeAdded && !hasValues && !strings.Contains(gist, " ") {
		return ""
	}
	return gist
}

func fold(group []change) change {
	line := group[0]
	if len(group) == 1 {
		line.Detail = excerpt.Text(line.Detail, 100)
		return line
	}
	common := fieldpath.Path(line.Path).Segments()
	for _, c := range group[1:] {
		for len(common) > 0 && !fieldpath.Join(common).Contains(fieldpath.Path(c.Path)) {
			common = common[:len(common)-1]
		}
		line.weight = max(line.weight, c.weight)
	}
	line.Path, line.count = string(fieldpath.Join(common)), len(group)
	var fields []string
	for _, c := range group {
		if below := strings.TrimPrefix(strings.TrimPrefix(c.Path, line.Path), "."); below != "" {
			fields = append(fields, below)
		} else {
			fields = append(fields, "itself")
		}
	}
	if fields = slices.Compact(fields); len(fields) == 1 {
		line.Detail = fmt.Sprintf("%s (%d times)", line.gist(), len(group))
	} else {
		line.Detail = strings.TrimSpace(fmt.Sprintf("{%s} %s", Names(fields), line.gist()))
	}
	return line
}

// sizeOf counts changes by kind.
func sizeOf(changes []compat.Change) string {
	var parts []string
	for _, kind := range []compat.ChangeKind{compat.ChangeAdded, compat.ChangeChanged, compat.ChangeRemoved} {
		if n := count(changes, func(c compat.Change) bool { return c.Kind == kind }); n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, kind))
		}
	}
	return strings.Join(parts, ", ")
}

// locate names a field of a version. Either may be empty.
func locate(version, path string) string { return strings.TrimSpace(version + " " + path) }
