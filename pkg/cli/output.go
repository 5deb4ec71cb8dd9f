package cli

import (
	"encoding/json"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/crdfleet/crdfleet/pkg/internal/view/report"
	"github.com/crdfleet/crdfleet/pkg/internal/view/terminal"
	"github.com/crdfleet/crdfleet/pkg/manifest"
)

const (
	formatText     = "text"
	formatJSON     = "json"
	formatMarkdown = "markdown"
	formatGitHub   = "github"
)

// view is a command's result. Its JSON form is a contract with scripts.
type view interface {
	Describe(page *terminal.Page)
}

// outputFlag is -o.
type outputFlag struct{ format choice }

func (o *outputFlag) addTo(cmd *cobra.Command, moreFormats ...string) {
	o.format.addFlag(cmd, "output", "o", "output format", append([]string{formatText, formatJSON}, moreFormats...)...)
}

func (o *outputFlag) isJSON() bool { return o.format.value == formatJSON }

// render returns v in the chosen format, styled to suit w.
func (o *outputFlag) render(w io.Writer, v view) (string, error) {
	if o.isJSON() {
		return encodeJSON(v)
	}
	page := terminal.NewPage(w)
	v.Describe(page)
	return page.String(), nil
}

func (o *outputFlag) print(w io.Writer, v view) error {
	text, err := o.render(w, v)
	if err != nil {
		return err
	}
	_, err = io.WriteString(w, text)
	return err
}

// reportFlags shape the output of the commands that judge a revision.
type reportFlags struct {
	outputFlag
	full bool
}

func (f *reportFlags) addTo(cmd *cobra.Command, moreFormats ...string) {
	f.outputFlag.addTo(cmd, moreFormats...)
	cmd.Flags().BoolVar(&f.full, "full", false, "do not cut long lists short; JSON never does")
}

// print reports on release.
func (f *reportFlags) print(cmd *cobra.Command, r report.Outliner, release *manifest.Bundle) error {
	text, err := f.render(cmd, r, release)
	if err != nil {
		return err
	}
	_, err = io.WriteString(cmd.OutOrStdout(), text)
	return err
}

func (f *reportFlags) render(cmd *cobra.Command, r report.Outliner, release *manifest.Bundle) (string, error) {
	if f.isJSON() {
		return encodeJSON(r)
	}
	outline := r.Outline(invocationOf(cmd))
	if f.format.value == formatGitHub {
		return outline.Annotations(report.OnDisk(release, os.Getenv("GITHUB_WORKSPACE"))), nil
	}
	if !f.full {
		outline = outline.Abridged()
	}
	if f.format.value == formatMarkdown {
		return outline.Markdown(), nil
	}
	page := terminal.NewPage(cmd.OutOrStdout())
	outline.Describe(page)
	return page.String(), nil
}

func encodeJSON[T any](result T) (string, error) {
	encoded, err := json.MarshalIndent(result, "", "  ")
	if err != nil {
		return "", fmt.Errorf("encoding the result: %w", err)
	}
	return string(encoded) + "\n", nil
}

// printNote tells the user something that is neither a result nor an error.
func printNote(cmd *cobra.Command, format string, args ...any) {
	cmd.PrintErrln(terminal.Escape("note: " + fmt.Sprintf(format, args...)))
}
