package ui

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// command aims a command at the hub.
func (h Hub) command(words ...string) string {
	words = slices.Concat(words, []string{"--context", h.Context})
	if h.Kubeconfig != "" {
		words = append(words, "--kubeconfig", h.Kubeconfig)
	}
	return shellLine(words)
}

// memberCommand aims a command at the context that has a member's name: in the
// hub's kubeconfig if that has one, and else in the user's default.
func (h Hub) memberCommand(cluster string, words ...string) string {
	member := Hub{Context: cluster}
	if slices.Contains(h.Contexts, cluster) {
		member.Kubeconfig = h.Kubeconfig
	}
	return member.command(words...)
}

var plainWord = regexp.MustCompile(`^[\w./:@-][\w./:@=-]*$`)

// shellLine quotes words for a POSIX shell. Control characters are replaced,
// since a terminal acts on them before the shell sees any quote.
func shellLine(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		quoted[i] = strings.Map(func(r rune) rune {
			if unicode.IsPrint(r) {
				return r
			}
			return unicode.ReplacementChar
		}, word)
		if !plainWord.MatchString(word) {
			quoted[i] = "'" + strings.ReplaceAll(quoted[i], "'", `'\''`) + "'"
		}
	}
	return strings.Join(quoted, " ")
}
