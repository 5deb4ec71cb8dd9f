package excerpt

import "regexp"

var commitHash = regexp.MustCompile(`^[0-9a-f]{40}$`)

// Origin abbreviates a commit as Git does, and leaves any other origin whole.
func Origin(origin string) string {
	if commitHash.MatchString(origin) {
		return origin[:7]
	}
	return origin
}
