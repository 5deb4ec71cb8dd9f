package yamltext

import "strings"

// PasteHint names what copying from a web page or a chat tends to leave behind,
// which is hard to see and which the parser's own message does not point to.
// It quotes nothing of text.
func PasteHint(text string) string {
	switch text = "\n" + text; {
	case strings.Contains(text, "\n```"):
		return "; remove the Markdown code fence"
	case strings.Contains(text, ":\u00a0"), strings.Contains(text, "\n\u00a0"):
		return "; replace the no-break spaces (U+00A0) with spaces"
	case strings.Contains(text, "\n\t") && !strings.HasPrefix(text, "\n{"):
		return "; indent with spaces, not tabs"
	}
	return ""
}
