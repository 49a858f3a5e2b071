package packaging

import (
	"crypto/tls"
	"fmt"
	"io"
	"net"
	"net/http"
	"path/filepath"
	"strings"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"

	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/audit"
	"mooring.dev/mooring/test/sandbox/process"
)

const hubUser = "system:serviceaccount:" + home + ":mooring-hub"

// hub is the process that stands for one of the Deployment's pods.
type hub struct {
	*process.Process
	metrics string
}

// arguments expands a container's variables in its arguments, as the kubelet does.
func arguments(container corev1.Container) []string {
	var pairs, args []string
	for _, variable := range container.Env {
		pairs = append(pairs, "$("+variable.Name+")", variable.Value)
	}
	for _, arg := range container.Args {
		args = append(args, strings.NewReplacer(pairs...).Replace(arg))
	}
	return args
}

func (s site) startHub() hub {
	s.t.Helper()
	return s.startPod(s.hubPod())
}

// startPod returns once the Deployment's probes pass. The hub lives as long as the test that starts it.
func (s site) startPod(pod corev1.PodSpec) hub {
	s.t.Helper()
	management, dir := s.box.Management, s.t.TempDir()
	container := pod.Containers[0]
	kubeconfig := strings.Replace(string(management.Kubeconfig(sandbox.AdminUser)),
		management.Config(sandbox.AdminUser).BearerToken, s.token(pod.ServiceAccountName), 1)
	args := append(arguments(container), "--kubeconfig="+s.write("hub.kubeconfig", kubeconfig))

	// Each of the container's ports moves to a free one on the loopback interface.
	addresses := map[string]string{}
	for _, port := range container.Ports {
		addresses[port.Name] = s.freeAddress()
		for i := range args {
			args[i] = strings.Replace(args[i], fmt.Sprint("=:", port.ContainerPort), "="+addresses[port.Name], 1)
		}
	}
	s.Expect(args).NotTo(ContainElement(ContainSubstring("address=:")), "the hub listens on a port that its container does not declare")

	// Nothing can be made below a plain file, even by root.
	nowhere, log := filepath.Join(s.write("plain-file", ""), "nowhere"), process.Log(filepath.Join(dir, "hub.log"))
	started, err := process.Start(process.Command{
		Path: s.binary(sandbox.HubBinary), Args: args, Log: log,
		Env: []string{"HOME=" + nowhere, "TMPDIR=" + nowhere, "XDG_CACHE_HOME=" + nowhere, "XDG_CONFIG_HOME=" + nowhere},
	})
	s.Expect(err).NotTo(HaveOccurred())
	s.t.Cleanup(func() {
		if started.Stop(); s.t.Failed() {
			s.t.Log("The hub's log ends:\n" + log.Tail(15))
		}
	})
	for _, probe := range []*corev1.Probe{container.LivenessProbe, container.ReadinessProbe} {
		s.Eventually(get).WithArguments("http://"+addresses[probe.HTTPGet.Port.StrVal]+probe.HTTPGet.Path, "").Should(HaveField("Code", http.StatusOK))
	}
	return hub{started, "https://" + addresses["metrics"] + "/metrics"}
}

func (s site) freeAddress() string {
	s.t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(listener.Close()).To(Succeed())
	return listener.Addr().String()
}

type answer struct {
	Code int
	Body string
}

func get(url, token string) (answer, error) {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return answer{}, err
	}
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return answer{}, err
	}
	defer func() { _ = response.Body.Close() }()
	body, err := io.ReadAll(response.Body)
	return answer{response.StatusCode, string(body)}, err
}

// expectNothingForbidden checks all that the hub has asked of the management cluster since the mark.
func (s site) expectNothingForbidden(mark audit.Mark) {
	s.t.Helper()
	requests, err := s.box.Management.Audit.Since(mark)
	s.Expect(err).NotTo(HaveOccurred())
	s.Expect(requests.By(hubUser).Writes()).NotTo(BeEmpty())
	s.Expect(requests.By(hubUser).Where(func(r audit.Request) bool { return r.Code == http.StatusForbidden })).To(BeEmpty())
}
