package kustomize

import (
	"encoding/gob"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

const (
	// builderVariable turns any program that links this package into a builder.
	builderVariable = "MOORING_KUSTOMIZE_BUILDER"
	exitOutOfMemory = 86
	weighInterval   = 5 * time.Millisecond
)

type order struct {
	Files      map[string][]byte
	Folder     string
	Components []string
}

type answer struct {
	Objects []builtObject
	Refusal string
}

type builtObject struct {
	File string
	JSON []byte
}

//nolint:gochecknoinits // A call in each main could be forgotten, and that program would then start itself without end.
func init() {
	if os.Getenv(builderVariable) != "" {
		serve()
	}
}

// serve builds what its parent orders. It exits when the parent goes, in mid-build too.
func serve() {
	orders, answers := make(chan order), gob.NewEncoder(os.Stdout)
	os.Stdout = os.Stderr // Nothing that Kustomize prints may pass for an answer.
	go func() {
		for input := gob.NewDecoder(os.Stdin); ; {
			var o order
			if input.Decode(&o) != nil {
				os.Exit(0)
			}
			orders <- o
		}
	}()
	for o := range orders {
		done := make(chan struct{})
		go weigh(o, done)
		objects, err := build(o.Files, o.Folder, o.Components)
		close(done)
		built := answer{Objects: objects}
		if err != nil {
			built = answer{Refusal: err.Error()}
		}
		if answers.Encode(built) != nil {
			os.Exit(0)
		}
	}
}

// weigh ends the process if the build outgrows its memory.
func weigh(o order, done <-chan struct{}) {
	limit := int64(maxMemory)
	for _, data := range o.Files {
		limit += 2 * int64(len(data)) // The decoder keeps a copy.
	}
	debug.SetMemoryLimit(limit * 3 / 4) // So that garbage alone does not reach it.
	used := []metrics.Sample{{Name: "/memory/classes/heap/objects:bytes"}, {Name: "/memory/classes/heap/stacks:bytes"}}
	for ticks := time.Tick(weighInterval); ; {
		select {
		case <-done:
			return
		case <-ticks:
		}
		if metrics.Read(used); used[0].Value.Uint64()+used[1].Value.Uint64() > uint64(limit) { //nolint:gosec // It is positive.
			os.Exit(exitOutOfMemory)
		}
	}
}
