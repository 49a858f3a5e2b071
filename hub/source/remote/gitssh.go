package remote

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"mooring.dev/mooring/hub/source/tree"
)

// sshWire is a running git-upload-pack.
type sshWire struct {
	in       io.WriteCloser
	out, log io.Reader
}

func gitOverSSH(ctx context.Context, access Access, repository *url.URL, ref, mark string) (Result, error) {
	result, err := withSSH(ctx, access, repository, func(wire *sshWire) (Result, error) { return fetchCommit(ctx, wire, ref, mark) })
	if err != nil {
		return Result{}, access.Explain(cmp.Or(ctx.Err(), err))
	}
	return result, nil
}

func withSSH(ctx context.Context, access Access, repository *url.URL, use func(*sshWire) (Result, error)) (Result, error) {
	if repository.Path == "" || strings.HasPrefix(repository.Path, "-") {
		return Result{}, tree.Invalid("the address names no repository")
	}
	if err := access.Fence.check(&url.URL{Scheme: "ssh", Host: repository.Host, Path: repository.Path}); err != nil {
		return Result{}, err
	}
	server := net.JoinHostPort(repository.Hostname(), cmp.Or(repository.Port(), "22"))
	config, err := sshConfig(access, server)
	if err != nil {
		return Result{}, err
	}
	config.User = cmp.Or(repository.User.Username(), access.Login.Username, "git")
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, "tcp", server)
	if err != nil {
		return Result{}, err
	}
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()

	slow := time.AfterFunc(connectTimeout, hangUp)
	secured, channels, requests, err := ssh.NewClientConn(conn, server, config)
	if !slow.Stop() {
		err = context.DeadlineExceeded
	}
	if err != nil {
		return Result{}, err
	}
	wire, err := startUploadPack(ssh.NewClient(secured, channels, requests), repository.Path)
	if err != nil {
		return Result{}, err
	}
	// This is how a client says that it wants nothing. After a fetch it goes nowhere.
	defer func() { _, _ = io.WriteString(wire.in, "0000") }()
	return use(wire)
}

func sshConfig(access Access, server string) (*ssh.ClientConfig, error) {
	if len(access.Identity) == 0 || len(access.KnownHosts) == 0 {
		return nil, tree.Invalid("SSH needs a Secret with the keys identity and known_hosts")
	}
	signer, err := ssh.ParsePrivateKey(access.Identity)
	if _, locked := errors.AsType[*ssh.PassphraseMissingError](err); locked {
		signer, err = ssh.ParsePrivateKeyWithPassphrase(access.Identity, []byte(access.Login.Password))
	}
	if err != nil {
		return nil, tree.Invalid("the Secret's identity is not a private key, or needs its passphrase under password")
	}
	keys := knownKeys(access.KnownHosts, server)
	if len(keys) == 0 {
		return nil, tree.Invalid("the Secret's known_hosts has no key for %s", server)
	}
	return &ssh.ClientConfig{Auth: []ssh.AuthMethod{ssh.PublicKeys(signer)}, HostKeyCallback: keys.check, HostKeyAlgorithms: keys.algorithms()}, nil
}

func startUploadPack(client *ssh.Client, path string) (*sshWire, error) {
	session, err := client.NewSession()
	if err != nil {
		return nil, err
	}
	in, inErr := session.StdinPipe()
	out, outErr := session.StdoutPipe()
	log, logErr := session.StderrPipe()
	if err := errors.Join(inErr, outErr, logErr); err != nil {
		return nil, err
	}
	return &sshWire{in, out, log}, session.Start("git-upload-pack '" + strings.ReplaceAll(path, "'", `'\''`) + "'")
}

func (w *sshWire) advertisement(context.Context) (io.Reader, error) {
	first := make([]byte, 1)
	if _, err := io.ReadFull(w.out, first); err != nil {
		said, _ := io.ReadAll(io.LimitReader(w.log, maxMessage))
		return nil, fmt.Errorf("the server did not list the repository: %s", cmp.Or(string(said), err.Error()))
	}
	return io.MultiReader(bytes.NewReader(first), io.LimitReader(w.out, MaxDownload)), nil
}

func (w *sshWire) exchange(_ context.Context, request []byte) ([]byte, error) {
	if _, err := w.in.Write(request); err != nil {
		return nil, err
	}
	_ = w.in.Close()
	return readAll(w.out, 0)
}
