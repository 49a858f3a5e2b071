package sandbox

import (
	"context"
	"net/http"
	"path/filepath"

	"mooring.dev/mooring/test/sandbox/process"
)

// startEtcd starts the one etcd, which the API servers share under separate prefixes.
func (s *Sandbox) startEtcd(ctx context.Context) error {
	clientPort, err := s.ports.take()
	if err != nil {
		return err
	}
	peerPort, err := s.ports.take()
	if err != nil {
		return err
	}
	s.etcdURL = "http://" + loopback(clientPort)
	peerURL := "http://" + loopback(peerPort)

	etcd, err := process.Start(process.Command{
		Path: s.binaries.asset("etcd"),
		Args: []string{
			"--data-dir=" + filepath.Join(s.dir, "etcd"),
			"--listen-client-urls=" + s.etcdURL,
			"--advertise-client-urls=" + s.etcdURL,
			"--listen-peer-urls=" + peerURL,
			"--initial-advertise-peer-urls=" + peerURL,
			"--initial-cluster=default=" + peerURL,
			"--unsafe-no-fsync",
			// Keeps the watch caches of quiet kinds current, as kubeadm does.
			"--experimental-watch-progress-notify-interval=5s",
		},
		Log: process.Log(filepath.Join(s.dir, "etcd.log")),
	})
	if err != nil {
		return err
	}
	s.onClose(etcd.Kill)

	probe := &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}
	return awaitServing(ctx, etcd, probe, s.etcdURL+"/health")
}
