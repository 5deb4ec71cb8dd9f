package excerpt

import "testing"

func TestExcerpts(t *testing.T) {
	for _, tc := range []struct{ got, want string }{
		{Text("short", 5), "short"},
		{Text("longer text", 7), "long…"},
		{Text("ééééé", 6), "é…"},
		{List([]string{"a", "b"}, 2), "a, b"},
		{List([]string{"a", "b", "c"}, 1), "a and 2 more"},
		{Digest("sha256:0123456789abcdef"), "0123456789ab"},
		{Digest(""), ""},
		{Count(1, "object"), "1 object"},
		{Count(0, "object"), "0 objects"},
	} {
		if tc.got != tc.want {
			t.Errorf("got %q, want %q", tc.got, tc.want)
		}
	}
}
