package process

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"
)

// stopGrace is how long a process may take over SIGTERM before it is killed.
const stopGrace = 10 * time.Second

// Command describes a process to start.
type Command struct {
	Path string
	Args []string
	// Env is added to the parent's environment.
	Env []string
	// Log has the process's output appended to it.
	Log Log
}

// Process is a started child. A nil Process is one that is not running.
type Process struct {
	cmd    *exec.Cmd
	log    Log
	exited chan struct{}
}

// Start starts the command.
func Start(c Command) (*Process, error) {
	out, err := c.Log.open()
	if err != nil {
		return nil, err
	}
	defer func() { _ = out.Close() }()

	cmd := exec.Command(c.Path, c.Args...)
	cmd.Env = append(os.Environ(), c.Env...)
	cmd.Stdout, cmd.Stderr = out, out
	cmd.SysProcAttr = attributes()

	p := &Process{cmd: cmd, log: c.Log, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// The parent-death signal follows the thread that forked, so that thread must outlive the child.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait() // Err reports the outcome.
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, fmt.Errorf("cannot start %s: %w", c.Path, err)
	}
	return p, nil
}

// PID returns the process's id, or 0 if it is not running.
func (p *Process) PID() int {
	if p == nil || p.Err() != nil {
		return 0
	}
	return p.cmd.Process.Pid
}

// Exited is closed once the process has ended. For a nil Process it never is.
func (p *Process) Exited() <-chan struct{} {
	if p == nil {
		return nil
	}
	return p.exited
}

// Err says how the process ended, with the end of its log. It is nil until then.
func (p *Process) Err() error {
	select {
	case <-p.Exited():
		return fmt.Errorf("%s ended (%s); its log ends:\n%s", filepath.Base(p.cmd.Path), p.cmd.ProcessState, p.log.Tail(15))
	default:
		return nil
	}
}

// Stop asks the process to end, kills it if it lingers, and returns once it is gone.
func (p *Process) Stop() {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Signal(syscall.SIGTERM) // Fails only if it has ended.
	select {
	case <-p.exited:
	case <-time.After(stopGrace):
		p.Kill()
	}
}

// Kill ends the process as a crash would, and returns once it is gone.
func (p *Process) Kill() {
	if p == nil {
		return
	}
	_ = p.cmd.Process.Kill() // Fails only if it has ended.
	<-p.exited
}

// Log is the path of a log file, which successive processes may share.
type Log string

// Text returns all that has been logged so far.
func (l Log) Text() string {
	data, _ := os.ReadFile(string(l)) // There is no file until something has run.
	return string(data)
}

// Tail returns the last n lines.
func (l Log) Tail(n int) string {
	lines := strings.Split(strings.TrimRight(l.Text(), "\n"), "\n")
	return strings.Join(lines[max(0, len(lines)-n):], "\n")
}

// Note adds a line of the supervisor's own.
func (l Log) Note(line string) {
	if out, err := l.open(); err == nil {
		fmt.Fprintln(out, "sandbox:", line)
		_ = out.Close()
	}
}

func (l Log) open() (*os.File, error) {
	return os.OpenFile(string(l), os.O_CREATE|os.O_WRONLY|os.O_APPEND, 0o600)
}
