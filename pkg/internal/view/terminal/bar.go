package terminal

import "strings"

const barWidth = 20

// Bar draws how much of total is done. It is full only when all is.
func Bar(done, total int64) string {
	filled := barWidth
	if done < total {
		filled = int(max(done, 0) * barWidth / max(total, 1))
	}
	return strings.Repeat("█", filled) + strings.Repeat("░", barWidth-filled)
}
