package inventory

import "testing"

func TestCellsCannotBeFormulas(t *testing.T) {
	for text, want := range map[string]string{
		"":            "",
		"v1.2.0-rc+1": "v1.2.0-rc+1",
		"=1+1":        "'=1+1",
		"+1":          "'+1",
		"-1":          "'-1",
		"@SUM(A1)":    "'@SUM(A1)",
		"＝1":          "'＝1",
		"  =1":        "'  =1",
		"\t=1":        `\t=1`,
		"a\r\n=1":     `a\r\n=1`,
		`a;=1;"=2`:    `a;'=1;'"=2`,
	} {
		if got := inert(text); got != want {
			t.Errorf("%q: want %q, got %q", text, want, got)
		}
	}
}
