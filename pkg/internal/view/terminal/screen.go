package terminal

import (
	"fmt"
	"io"
	"strings"
)

// Screen redraws the last lines of a terminal in place. It never hides the
// cursor or switches buffers, so a killed process leaves nothing to restore.
// It is not safe for concurrent use.
type Screen struct {
	out   io.Writer
	drawn int // rows that the last frame took
}

// NewScreen returns a screen on w, or nil if w is not a terminal.
func NewScreen(w io.Writer) *Screen {
	if _, _, ok := size(w); !ok {
		return nil
	}
	return &Screen{out: w}
}

// Draw replaces the previous frame. An empty frame erases it.
func (s *Screen) Draw(frame string) error {
	columns, rows, _ := size(s.out)
	return s.draw(frame, columns, rows)
}

func (s *Screen) draw(frame string, columns, rows int) error {
	var out strings.Builder
	if s.drawn > 0 {
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[J", s.drawn)
	}
	s.drawn = 0
	left := strings.Count(frame, "\n")
	for line := range strings.Lines(frame) {
		height := 1 + (width(strings.TrimSuffix(line, "\n"))-1)/max(columns, 2)
		// What scrolls off the top cannot be erased. The cursor and the notice need a row each.
		if s.drawn+height > rows-2 {
			fmt.Fprintf(&out, "… %d more lines\n", left)
			s.drawn++
			break
		}
		out.WriteString(line)
		s.drawn += height
		left--
	}
	_, err := io.WriteString(s.out, out.String())
	return err
}
