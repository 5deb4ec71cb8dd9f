package child

import (
	"encoding/gob"
	"io"
	"log"
	"os"
	"strconv"
)

// Serve does the job and ends the process, if that was started for it. The package
// that has the job calls it from init.
func (j Job[In, Out]) Serve() {
	if len(os.Args) != 3 || os.Args[0] != processName || os.Args[1] != j.Name {
		return
	}
	memory, err := strconv.ParseInt(os.Args[2], 10, 64)
	exitOn(err)
	confine(memory)

	stdout := os.Stdout
	os.Stdout = os.Stderr     // for libraries that print
	log.SetOutput(io.Discard) // Helm logs the values that it cannot merge.
	_, err = stdout.Write([]byte{greeting})
	exitOn(err)
	to, from := gob.NewEncoder(boundedWriter{stdout, outputShare(memory)}), gob.NewDecoder(whileParentLives())

	var in In
	exitOn(from.Decode(&in))
	answers := map[lookup]answer{} // A base is read anew by each overlay.
	out, err := j.Work(in, Files{func(l lookup) answer {
		a, known := answers[l]
		if !known {
			exitOn(to.Encode(message[Out]{Lookup: &l}))
			exitOn(from.Decode(&a))
			answers[l] = a
		}
		return a
	}})
	result := message[Out]{Failure: failureOf(err)}
	if err == nil {
		result.Out = out
	}
	exitOn(to.Encode(result))
	os.Exit(0)
}

// whileParentLives returns standard input, and ends the process when that ends. The
// system closes the pipe however the parent dies.
func whileParentLives() io.Reader {
	r, w := io.Pipe()
	go func() {
		_, _ = io.Copy(w, os.Stdin)
		os.Exit(exitCutOff)
	}()
	return r
}

func exitOn(err error) {
	if err != nil {
		os.Exit(exitCutOff)
	}
}

// A boundedWriter spares the parent reading a message that it would refuse. Package
// gob writes each in one piece.
type boundedWriter struct {
	w     io.Writer
	limit int64
}

func (b boundedWriter) Write(p []byte) (int, error) {
	if int64(len(p)) > b.limit {
		os.Exit(exitOutput)
	}
	return b.w.Write(p)
}
