package main

import (
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"runtime/debug"
	"strings"

	"github.com/prometheus/procfs"

	"github.com/crdfleet/crdfleet/test/harness"
)

const mebibyte = 1 << 20

// A target bounds a figure. The zero value is for figures that only inform.
type target struct {
	text string
	met  func(float64) bool
}

func atMost(limit float64, unit string) target {
	return target{fmt.Sprintf("≤ %g%s", limit, unit), func(v float64) bool { return v <= limit }}
}

func atLeast(limit float64) target {
	return target{fmt.Sprintf("≥ %g×", limit), func(v float64) bool { return v >= limit }}
}

// report collects the figures. Each is also logged at once, so that a run which
// is cut short loses none.
type report struct {
	figures, costs, notes []string
}

// value records a figure that is judged by itself.
func (r *report) value(name string, value float64, unit string, want target) {
	r.figure(name, number(value)+unit, "", value, want)
}

// ratio records a figure that is judged as a ÷ b.
func (r *report) ratio(name string, a, b float64, unit string, want target) {
	r.figure(name, number(a)+unit+" ÷ "+number(b)+unit, fmt.Sprintf("%.2f×", a/b), a/b, want)
}

func (r *report) figure(name, measured, ratio string, judged float64, want target) {
	verdict := ""
	if want.met != nil {
		verdict = "**missed**"
		if want.met(judged) {
			verdict = "met"
		}
	}
	r.figures = append(r.figures, row(name, measured, ratio, want.text, verdict))
}

// cost records where the time of a piece of work went.
func (r *report) cost(name string, s samples) {
	low, high := s.spread()
	r.costs = append(r.costs, row(name, number(s.median(wall)), number(low)+" to "+number(high),
		number(s.median(clientCPU)), number(s.median(serverCPU)), fmt.Sprint(len(s))))
}

func (r *report) note(format string, args ...any) {
	r.notes = append(r.notes, "- "+fmt.Sprintf(format, args...)+"\n")
}

func (r *report) markdown(machine string) string {
	text := machine + "\n\n| Figure | Measured | Ratio | Target | Result |\n|---|---|---|---|---|\n" + strings.Join(r.figures, "")
	if len(r.costs) > 0 {
		text += "\n| Work | Median, s | Range, s | Client's CPU, s | Servers' CPU, s | Runs |\n|---|---|---|---|---|---|\n" + strings.Join(r.costs, "")
	}
	return text + "\n" + strings.Join(r.notes, "")
}

func row(cells ...string) string {
	line := "| " + strings.Join(cells, " | ") + " |\n"
	log.Print(line)
	return line
}

func number(v float64) string {
	if v >= 100 {
		return fmt.Sprintf("%.0f", v)
	}
	return fmt.Sprintf("%.3g", v)
}

// describeMachine names the hardware and versions, as far as they can be read.
func describeMachine(binary string) string {
	facts := []string{fmt.Sprintf("%d cores", runtime.NumCPU())}
	if proc, err := procfs.NewDefaultFS(); err == nil {
		if cpus, err := proc.CPUInfo(); err == nil && len(cpus) > 0 {
			facts[0] += " of " + cpus[0].ModelName
		}
		if memory, err := proc.Meminfo(); err == nil && memory.MemTotalBytes != nil {
			facts = append(facts, fmt.Sprintf("%.0f GiB", float64(*memory.MemTotalBytes)/(1<<30)))
		}
	}
	facts = append(facts, runtime.GOOS+"/"+runtime.GOARCH, runtime.Version())
	commands := [][]string{{binary, "version"}}
	if assets, err := harness.Assets(""); err == nil {
		commands = append(commands,
			[]string{filepath.Join(assets, "kube-apiserver"), "--version"},
			[]string{filepath.Join(assets, "etcd"), "--version"},
			[]string{filepath.Join(assets, "kubectl"), "version", "--client"})
	}
	for _, command := range commands {
		if out, err := exec.Command(command[0], command[1:]...).Output(); err == nil {
			first, _, _ := strings.Cut(string(out), "\n")
			facts = append(facts, strings.Replace(first, "Client Version:", "kubectl", 1))
		}
	}
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range build.Deps {
			if module.Path == "github.com/fluxcd/pkg/ssa" || module.Path == "k8s.io/apiextensions-apiserver" {
				facts = append(facts, module.Path+" "+module.Version)
			}
		}
	}
	return fmt.Sprintf("`bench %s`\n\n%s.", strings.Join(os.Args[1:], " "), strings.Join(facts, ", "))
}
