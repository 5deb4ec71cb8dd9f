// Package mutate gives a fuzz test inputs to run on under plain go test, which
// otherwise tries only its seeds. They are the same on each run, and need no
// instrumented build.
package mutate

import (
	"flag"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	seed  = flag.Uint64("mutate.seed", 1, "chooses the mutants of each fuzz test")
	times = flag.Int("mutate.times", 1, "multiplies the number of mutants")
)

// Add gives f the seeds and n mutants of them. Its target takes one string.
func Add(f *testing.F, n int, seeds ...string) {
	m := mutator{Rand: rand.New(rand.NewPCG(*seed, 0))}
	for _, text := range seeds {
		f.Add(text)
		m.seeds = append(m.seeds, token.FindAllString(text, -1))
	}
	if flag.Lookup("test.fuzz").Value.String() != "" {
		return // The fuzzer makes its own.
	}
	for range n * *times {
		tokens := slices.Clone(pick(m, m.seeds))
		for range 1 + m.IntN(3) {
			if len(tokens) > 0 {
				tokens = m.change(tokens)
			}
		}
		f.Add(strings.Join(tokens, ""))
	}
}

// Whole tokens are changed, since a changed byte mostly makes a syntax error.
var token = regexp.MustCompile(`(?s)"[^"\n]*"|[\w-]+| +|.`)

var oddities = []string{
	"null", "true", "no", "0", "-1", "1e400", "0x10", "9223372036854775808", `""`, "[]", "{}", "[null]", "[[]]", "[{}]",
	"\n", "\n---\n", "\r", "\t", " ", "\x00", "\x1b", "\xff", "\u0085", "\u2028", "\uFEFF", "é", `"a\nb"`, `\`, `"`, "'",
	".", "*", "[*]", ",", ": ", "- ", "? ", "#", "|", "&a ", "*a", "<<", "! ", "!!binary ", "!!null ", "${a}", "{{ .a }}",
}

type mutator struct {
	*rand.Rand
	seeds [][]string
}

func pick[T any](m mutator, among []T) T { return among[m.IntN(len(among))] }

// change replaces a part of tokens, or puts something before it.
func (m mutator) change(tokens []string) []string {
	part := pick(m, []func([]string) (int, int){m.value, m.value, m.line})
	start, end := part(tokens)
	var with []string
	switch m.IntN(8) {
	case 0: // The part is removed.
	case 1:
		with, end = slices.Clone(tokens[start:end]), start
	case 2:
		with, end = []string{pick(m, oddities)}, start
	case 3, 4:
		with = []string{pick(m, oddities)}
	default:
		if other := pick(m, m.seeds); len(other) > 0 {
			from, to := part(other)
			with = other[from:to]
		}
	}
	return slices.Replace(tokens, start, end, with...)
}

// value chooses a word, or brackets and what is between them. It takes punctuation
// less often.
func (m mutator) value(tokens []string) (start, end int) {
	start = m.IntN(len(tokens))
	for try := 0; try < 2 && strings.Trim(tokens[start], " \n,:]}") == ""; try++ {
		start = m.IntN(len(tokens))
	}
	depth := 0
	for end = start; end < len(tokens) && (end == start || depth > 0); end++ {
		switch tokens[end] {
		case "[", "{":
			depth++
		case "]", "}":
			depth--
		}
	}
	return start, end
}

// line chooses a line with its line break, or a run of tokens if there is no break.
func (m mutator) line(tokens []string) (start, end int) {
	start = m.IntN(len(tokens))
	length := slices.Index(tokens[start:], "\n") + 1
	if length == 0 {
		return start, min(start+1+m.IntN(6), len(tokens))
	}
	end = start + length
	for start > 0 && tokens[start-1] != "\n" {
		start--
	}
	return start, end
}
