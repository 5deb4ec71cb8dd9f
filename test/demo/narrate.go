package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const textWidth = 88

func heading(title string) {
	fmt.Printf("\n━━ %s %s\n", title, strings.Repeat("━", max(0, textWidth-len(title)-4)))
}

// say prints a paragraph.
func say(format string, args ...any) {
	var line string
	fmt.Println()
	for word := range strings.FieldsSeq(fmt.Sprintf(format, args...)) {
		if line != "" && len(line)+len(word) > textWidth {
			fmt.Println(strings.TrimSpace(line))
			line = ""
		}
		line += word + " "
	}
	fmt.Println(strings.TrimSpace(line))
}

func quote(text string) {
	for line := range strings.Lines(text) {
		fmt.Println(strings.TrimRight("    "+line, " \n"))
	}
}

// show runs crdfleet or kubectl and prints the command and its output. No
// argument in a command may hold a space.
func (d *demo) show(ctx context.Context, commands ...string) error {
	for _, command := range commands {
		if _, err := d.showOne(ctx, command); err != nil {
			return err
		}
	}
	return nil
}

// showOne is show for one command, and also returns its output.
func (d *demo) showOne(ctx context.Context, command string) (string, error) {
	words := strings.Fields(command)
	fmt.Printf("\n  $ %s\n", shellQuote(words))
	out, err := d.run(ctx, words...)
	quote(out)
	return out, err
}

// run runs crdfleet or kubectl and returns its stdout.
func (d *demo) run(ctx context.Context, words ...string) (string, error) {
	var stdout, stderr strings.Builder
	cmd := exec.CommandContext(ctx, d.programs[words[0]], words[1:]...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = d.dir, &stdout, &stderr
	// A home of its own keeps kubectl's cache out of the user's.
	cmd.Env = append(os.Environ(), "KUBECONFIG="+d.kubeconfig(), "HOME="+d.dir)
	if err := cmd.Run(); err != nil {
		return stdout.String(), fmt.Errorf("%s: %w\n%s", shellQuote(words), err, &stderr)
	}
	return stdout.String(), nil
}

// shellQuote lets a command be pasted into a shell.
func shellQuote(words []string) string {
	quoted := make([]string, len(words))
	for i, word := range words {
		if quoted[i] = word; strings.ContainsAny(word, `{}[]"*\`) {
			quoted[i] = "'" + word + "'"
		}
	}
	return strings.Join(quoted, " ")
}

// invite tells how to reach what the demo leaves running.
func (d *demo) invite() {
	heading("Your turn")
	say("Everything stays up until you press Ctrl-C. In another terminal:")
	fmt.Println()
	quote(fmt.Sprintf(`export KUBECONFIG=%s
export PATH=%s:%s:$PATH
crdfleet ui    # the fleet page: open the address that it prints
crdfleet status --watch
kubectl get crdsets,managedclusters
kubectl --context %s get crds
curl %s/metrics`, d.kubeconfig(), filepath.Dir(d.programs["crdfleet"]), filepath.Dir(d.programs["kubectl"]), members[0], d.hub.MetricsURL))
	say("Each cluster also has a kubeconfig of its own:")
	fmt.Println()
	for _, name := range append([]string{hubName}, members...) {
		quote(fmt.Sprintf("%-5s %s", name, filepath.Join(d.dir, name+".kubeconfig")))
	}
}
