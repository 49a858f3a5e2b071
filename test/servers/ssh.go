package servers

import (
	"bytes"
	"context"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"net"
	"sync"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/knownhosts"
)

// SSH is a Git server's SSH side. It admits one key, and runs only git-upload-pack. Faults do not affect it.
type SSH struct {
	// URL is the repository's ssh:// address.
	URL string
	// Identity and KnownHosts are for the Secret's keys identity and known_hosts.
	Identity, KnownHosts string

	git     *Git
	config  *ssh.ServerConfig
	stop    context.CancelFunc
	running sync.WaitGroup
}

func newSSH(git *Git) (*SSH, error) {
	hostKey := ed25519.NewKeyFromSeed([]byte(rand.Text() + rand.Text())[:ed25519.SeedSize])
	userKey, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, err
	}
	host, hostErr := ssh.NewSignerFromKey(hostKey)
	user, userErr := ssh.NewSignerFromKey(userKey)
	identity, identityErr := ssh.MarshalPrivateKey(userKey, "")
	if err := errors.Join(hostErr, userErr, identityErr); err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	s := &SSH{
		URL: "ssh://git@" + listener.Addr().String() + gitPath, git: git, stop: stop,
		Identity: string(pem.EncodeToMemory(identity)), KnownHosts: knownhosts.Line([]string{listener.Addr().String()}, host.PublicKey()) + "\n",
		config: &ssh.ServerConfig{PublicKeyCallback: func(_ ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
			if !bytes.Equal(key.Marshal(), user.PublicKey().Marshal()) {
				return nil, errors.New("unknown key")
			}
			return &ssh.Permissions{}, nil
		}},
	}
	// Like a real server it has several keys, and clients prefer the one that KnownHosts lacks.
	s.config.AddHostKey(user)
	s.config.AddHostKey(host)
	s.running.Go(func() {
		for conn, err := listener.Accept(); err == nil; conn, err = listener.Accept() {
			s.running.Go(func() { s.serve(ctx, conn) })
		}
	})
	return s, nil
}

func (s *SSH) close() {
	s.stop()
	s.running.Wait()
}

func (s *SSH) serve(ctx context.Context, conn net.Conn) {
	hangUp := func() { _ = conn.Close() }
	defer hangUp()
	defer context.AfterFunc(ctx, hangUp)()
	_, channels, requests, err := ssh.NewServerConn(conn, s.config)
	if err != nil {
		return
	}
	go ssh.DiscardRequests(requests)
	for offered := range channels {
		if channel, requests, err := offered.Accept(); err == nil {
			s.session(channel, requests)
		}
	}
}

func (s *SSH) session(channel ssh.Channel, requests <-chan *ssh.Request) {
	defer func() { _ = channel.Close() }()
	for request := range requests {
		var asked struct{ Command string }
		isExec := request.Type == "exec" && ssh.Unmarshal(request.Payload, &asked) == nil
		if _ = request.Reply(isExec, nil); !isExec {
			continue
		}
		var exit struct{ Status uint32 }
		if err := s.uploadPack(channel, asked.Command); err != nil {
			fmt.Fprintln(channel.Stderr(), err)
			exit.Status = 1
		}
		_, _ = channel.SendRequest("exit-status", false, ssh.Marshal(exit))
		return
	}
}

func (s *SSH) uploadPack(channel ssh.Channel, asked string) error {
	if asked != "git-upload-pack '"+gitPath+"'" {
		return errors.New("repository not found")
	}
	command := s.git.command("upload-pack", ".")
	command.Stdout, command.Stderr = channel, channel.Stderr()
	input, err := command.StdinPipe()
	if err != nil {
		return err
	}
	go func() {
		_, _ = io.Copy(input, channel)
		_ = input.Close()
	}()
	return command.Run()
}
