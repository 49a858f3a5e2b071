package kustomize

import (
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"time"

	utiljson "k8s.io/apimachinery/pkg/util/json"

	"mooring.dev/mooring/hub/render"
)

// idleLife keeps a child, and the OpenAPI schema that it has parsed, for builds that follow one another.
const idleLife = time.Minute

// turn is held by the one build that may run. Between builds it holds the child, or nil.
var turn = func() chan *child {
	free := make(chan *child, 1)
	free <- nil
	return free
}()

// child is this program, run again as a builder. A few lines of patches or replacements can make
// Kustomize take any amount of memory and time, and only a process can be stopped half-way.
type child struct {
	command *exec.Cmd
	orders  *gob.Encoder
	answers *gob.Decoder
	idle    *time.Timer
}

// Build builds the kustomization in a folder of the files, whose names are
// slash-separated, with more components that are relative to that folder. It stops when ctx ends.
func Build(ctx context.Context, files map[string][]byte, folder string, components []string) ([]render.Document, error) {
	var c *child
	select {
	case c = <-turn:
		defer func() { turn <- c }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	ctx, cancel := context.WithTimeoutCause(ctx, timeLimit, fmt.Errorf("the build took more than %s", timeLimit))
	defer cancel()
	for {
		reused := c != nil && c.idle.Stop()
		if !reused {
			var err error
			if c, err = startChild(); err != nil {
				return nil, fmt.Errorf("cannot start a process for Kustomize: %w", err)
			}
		}
		built, err := c.ask(ctx, order{files, folder, components})
		if err == nil {
			c.idle.Reset(idleLife)
			return built.documents()
		}
		// One that was ended while it was idle says nothing of this build.
		if c = nil; !reused || !errors.Is(err, errEnded) {
			return nil, err
		}
	}
}

func startChild() (*child, error) {
	program, err := os.Executable()
	if err != nil {
		return nil, err
	}
	command := exec.Command(program) //nolint:gosec,noctx // It is this program, and outlives the build that starts it.
	command.Env = []string{builderVariable + "=true"}
	var input io.Writer
	var output io.Reader
	if input, err = command.StdinPipe(); err != nil {
		return nil, err
	}
	if output, err = command.StdoutPipe(); err != nil {
		return nil, err
	}
	if err := command.Start(); err != nil {
		return nil, err
	}
	c := &child{command: command, orders: gob.NewEncoder(input), answers: gob.NewDecoder(output)}
	c.idle = time.AfterFunc(idleLife, c.end)
	c.idle.Stop()
	return c, nil
}

func (c *child) kill() { _ = c.command.Process.Kill() }

func (c *child) end() {
	c.kill()
	_ = c.command.Wait()
}

var errEnded = errors.New("the process that runs Kustomize ended in mid-build; check the patches and replacements, and the memory limit of the container")

// ask has ended the child if it returns an error.
func (c *child) ask(ctx context.Context, o order) (built answer, err error) {
	spare := context.AfterFunc(ctx, c.kill)
	if err = c.orders.Encode(o); err == nil {
		err = c.answers.Decode(&built)
	}
	if spare() && err == nil {
		return built, nil
	}
	c.end()
	switch {
	case ctx.Err() != nil:
		return built, context.Cause(ctx)
	case c.command.ProcessState.ExitCode() == exitOutOfMemory:
		return built, fmt.Errorf("the build needs more than %d MiB of memory; look for patches or replacements that copy a value into itself", maxMemory>>20)
	}
	return built, errEnded
}

func (a answer) documents() ([]render.Document, error) {
	if a.Refusal != "" {
		return nil, errors.New(a.Refusal)
	}
	var documents []render.Document
	for _, object := range a.Objects {
		document := render.Document{Position: render.Position{File: object.File}}
		if err := utiljson.Unmarshal(object.JSON, &document.Content); err != nil {
			return nil, fmt.Errorf("%s: Kustomize has made something that is not an object", object.File)
		}
		documents = append(documents, document)
	}
	return documents, nil
}
