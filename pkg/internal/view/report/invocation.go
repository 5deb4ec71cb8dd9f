package report

import (
	"net/url"
	"regexp"
	"slices"
	"strings"
	"unicode"
)

// Invocation is how the user ran a command, so that a report can offer the next one
// with the same flags. The zero value offers none.
type Invocation struct {
	// Program is "crdfleet" or "kubectl crdfleet", and Command is as in "plan".
	Program, Command string
	// Flags are those that were given, but for the ones that shape the output.
	Flags []Flag
	// Takes reports whether there is such a command, and it has the flag unless that is empty.
	Takes func(command, flag string) bool
}

// Flag is one use of a flag.
type Flag struct {
	Name, Value string
	// Switch says that a value, if one is written at all, has to follow an equals sign.
	Switch bool
}

func (in Invocation) has(name string) bool {
	return slices.ContainsFunc(in.Flags, func(f Flag) bool { return f.Name == name })
}

func (in Invocation) readsStdin() bool {
	return slices.ContainsFunc(in.Flags, func(f Flag) bool { return f.Value == "-" || f.Value == "/dev/stdin" })
}

// offer completes a command with the user's flags that it takes, but for some.
func (in Invocation) offer(purpose string, command []string, without ...string) []Suggestion {
	if in.Takes == nil || !in.Takes(command[0], "") {
		return nil
	}
	keep := func(name string) bool { return in.Takes(command[0], name) && !slices.Contains(without, name) }
	var piped, secret bool
	for _, f := range in.Flags {
		if keep(f.Name) {
			piped = piped || f.Value == "-" || strings.HasPrefix(f.Value, "/dev/") || strings.HasPrefix(f.Value, "/proc/")
			secret = secret || withoutCredentials(f.Value) != f.Value
		}
	}
	if piped {
		purpose += "; pipe in the same input"
	}
	if secret {
		purpose += "; put the URL's credentials back"
	}
	return []Suggestion{{purpose, ShellLine(slices.Concat(strings.Fields(in.Program), command, in.words(keep))...)}}
}

func (in Invocation) words(keep func(name string) bool) (words []string) {
	for _, f := range in.Flags {
		switch name := "--" + f.Name; {
		case !keep(f.Name):
		case f.Switch && f.Value == "true":
			words = append(words, name)
		case f.Switch:
			words = append(words, name+"="+f.Value)
		case f.Name == "filename":
			words = append(words, "-f", withoutCredentials(f.Value))
		default:
			words = append(words, name, withoutCredentials(f.Value))
		}
	}
	return words
}

var urlParts = regexp.MustCompile(`(?s)^([\w+:]+://)([^/]*@)?([^?]*)(?:\?(.*))?$`)

// withoutCredentials drops a URL's user, and all of its query but a Git ref, since
// reports go into logs and pull requests.
func withoutCredentials(value string) string {
	parts := urlParts.FindStringSubmatch(value)
	if parts == nil {
		return value
	}
	scheme, user, rest, query := parts[1], parts[2], parts[3], parts[4]
	if !strings.HasSuffix(scheme, "ssh://") || strings.Contains(user, ":") {
		user = ""
	}
	if values, _ := url.ParseQuery(query); !values.Has("ref") {
		query = ""
	} else if query = "?" + query; len(values) > 1 {
		query = "?ref=" + url.QueryEscape(values.Get("ref"))
	}
	return scheme + user + rest + query
}

var plainWord = regexp.MustCompile(`^[\w./:@-][\w./:@=,+-]*$`)

// ShellLine quotes words for a POSIX shell. Control characters are replaced,
// since a terminal acts on them before the shell sees any quote.
func ShellLine(words ...string) string {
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
