package cli

import (
	"fmt"
	"regexp"

	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
)

func plain(format string, args ...any) terminal.Text {
	return terminal.Plain.Text(fmt.Sprintf(format, args...))
}

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)

// shortOrigin abbreviates a commit as Git does.
func shortOrigin(origin string) string {
	if commitHash.MatchString(origin) {
		return origin[:7]
	}
	return origin
}
