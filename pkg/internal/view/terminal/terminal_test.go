package terminal

import (
	"strings"
	"testing"
)

func TestEscapeSpellsOutWhatATerminalWouldObey(t *testing.T) {
	for input, want := range map[string]string{
		`naïve "it's" a\b`: `naïve "it's" a\b`,
		"\x1b[2J":          `\x1b[2J`,
		"a\r\nb\t":         `a\r\nb\t`,
		"\u009b\x7f":       `\u009b\x7f`,
		"\u202eright":      `\u202eright`,
		"\x9b":             "\ufffd",
	} {
		if got := Escape(input); got != want {
			t.Errorf("Escape(%q) = %q, want %q", input, got, want)
		}
	}
}

func TestColumnsAlignWithAndWithoutColour(t *testing.T) {
	const want = "NAME   STATE\né\\n    Synced\nlong\n"
	for _, colour := range []bool{false, true} {
		page := &Page{colour: colour}
		page.Table([]string{"NAME", "STATE"}, [][]Text{
			{Red.Text("é\n"), Green.Text("Synced")},
			{Plain.Text("long"), Faint.Text("")},
		})
		got := page.String()
		if sgr.ReplaceAllString(got, "") != want || sgr.MatchString(got) != colour {
			t.Errorf("colour=%t: got %q, want the text %q", colour, got, want)
		}
	}
}

func TestAPipeGetsNeitherColourNorAScreen(t *testing.T) {
	var pipe strings.Builder
	if NewPage(&pipe).colour || NewScreen(&pipe) != nil {
		t.Error("a plain writer was taken for a terminal")
	}
}

func TestRedrawingErasesExactlyTheRowsDrawn(t *testing.T) {
	var out strings.Builder
	screen := &Screen{out: &out}
	wrapped := strings.Repeat("x", 21) + "\n"
	for _, step := range []struct{ frame, want string }{
		{"a\n" + wrapped, "a\n" + wrapped},
		{"1\n\n3\n4\n5\n6\n", "\r\x1b[3A\x1b[J1\n\n3\n4\n… 2 more lines\n"},
		{"", "\r\x1b[5A\x1b[J"},
		{"", ""},
	} {
		out.Reset()
		if err := screen.draw(step.frame, 20, 6); err != nil || out.String() != step.want {
			t.Fatalf("drawing %q wrote %q, %v, want %q", step.frame, out.String(), err, step.want)
		}
	}
}

func TestBarIsFullOnlyWhenAllIsDone(t *testing.T) {
	for _, c := range []struct {
		done, total int64
		filled      int
	}{{0, 10, 0}, {5, 10, 10}, {999, 1000, 19}, {10, 10, 20}, {11, 10, 20}, {0, 0, 20}} {
		if bar := Bar(c.done, c.total); strings.Count(bar, "█") != c.filled || width(bar) != barWidth {
			t.Errorf("Bar(%d, %d) = %s, want %d of %d filled", c.done, c.total, bar, c.filled, barWidth)
		}
	}
}
