package servers

import (
	"fmt"
	"net/http/cgi"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
)

const gitPath = "/team/repo.git"

// Git serves one repository with the real git, over HTTP or HTTPS and over SSH. Its default branch is main.
// Over HTTP, Count("info/refs") counts the polls, and Count(".git/git-upload-pack") the fetches.
type Git struct {
	*Server
	// RepositoryURL is the address for HTTP or HTTPS.
	RepositoryURL string
	SSH           *SSH

	root string
}

// NewGit starts a server with an empty repository.
func NewGit(options Options) (*Git, error) {
	program, err := exec.LookPath("git")
	if err != nil {
		return nil, err
	}
	root, err := os.MkdirTemp("", "mooring-git-")
	if err != nil {
		return nil, err
	}
	g := &Git{root: root}
	g.Server = serve(options, options.guard(&cgi.Handler{
		Path: program, Args: []string{"http-backend"}, Env: append(g.environment(), "GIT_PROJECT_ROOT="+root, "GIT_HTTP_EXPORT_ALL=1"),
	}))
	g.RepositoryURL = g.URL + gitPath
	if g.SSH, err = newSSH(g); err == nil {
		err = os.MkdirAll(g.folder(), 0o700)
	}
	if err == nil {
		_, err = g.Run("init", "--bare", "--template=", "--initial-branch=main")
	}
	if err != nil {
		g.Close()
		return nil, err
	}
	return g, nil
}

// Close stops the server and removes the repository.
func (g *Git) Close() {
	g.Server.Close()
	if g.SSH != nil {
		g.SSH.close()
	}
	_ = os.RemoveAll(g.root)
}

// Commit makes files the whole content of main, and returns the commit's hash.
func (g *Git) Commit(files map[string]string) (string, error) { return g.CommitTo("main", files) }

// CommitTo is Commit for any branch.
func (g *Git) CommitTo(branch string, files map[string]string) (string, error) {
	var stream strings.Builder
	fmt.Fprintf(&stream, "commit refs/heads/%s\ncommitter Author <author@example.com> now\ndata 7\nChange\n", branch)
	if parent, err := g.Run("rev-parse", "--verify", "refs/heads/"+branch); err == nil {
		fmt.Fprintf(&stream, "from %s\n", parent)
	}
	stream.WriteString("deleteall\n")
	for name, text := range files {
		mode := "100644"
		if target, isLink := strings.CutPrefix(text, Link); isLink {
			mode, text = "120000", target
		}
		fmt.Fprintf(&stream, "M %s inline %s\ndata %d\n%s\n", mode, name, len(text), text)
	}
	if _, err := g.Pipe(stream.String(), "fast-import", "--quiet", "--date-format=now"); err != nil {
		return "", err
	}
	return g.Run("rev-parse", "refs/heads/"+branch)
}

// Run runs git in the repository, as in Run("tag", "v1", "main"), and returns its trimmed output.
func (g *Git) Run(args ...string) (string, error) { return g.Pipe("", args...) }

// Pipe is Run with input.
func (g *Git) Pipe(input string, args ...string) (string, error) {
	command := g.command(args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("git %s: %w: %s", args[0], err, output)
	}
	return strings.TrimSpace(string(output)), nil
}

func (g *Git) command(args ...string) *exec.Cmd {
	command := exec.Command("git", args...)
	command.Dir, command.Env = g.folder(), g.environment()
	return command
}

func (g *Git) folder() string { return filepath.Join(g.root, gitPath) }

// environment keeps the user's own settings away.
func (g *Git) environment() []string {
	return []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + g.root, "GIT_CONFIG_NOSYSTEM=1",
		"GIT_AUTHOR_NAME=Author", "GIT_AUTHOR_EMAIL=author@example.com", "GIT_COMMITTER_NAME=Author", "GIT_COMMITTER_EMAIL=author@example.com",
	}
}
