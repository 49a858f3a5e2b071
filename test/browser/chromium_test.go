//go:build browser

package browser

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/go-logr/logr"
	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	. "github.com/onsi/gomega"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	"mooring.dev/mooring/test/sandbox"
	"mooring.dev/mooring/test/sandbox/process"
)

const patience = time.Minute

func TestMain(m *testing.M) {
	ctrllog.SetLogger(logr.Discard())
	SetDefaultEventuallyTimeout(patience)
	SetDefaultEventuallyPollingInterval(50 * time.Millisecond)
	m.Run()
}

// rig is a sandbox and a browser.
type rig struct {
	*sandbox.Sandbox
	browser *rod.Browser
}

func newRig(t *testing.T, options sandbox.Options) rig {
	chromium := findChromium(t)
	box, err := sandbox.Start(t.Context(), options)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = box.Close() })
	return rig{box, startChromium(t, chromium, box.Dir())}
}

func findChromium(t *testing.T) string {
	names := []string{"chromium", "chromium-browser", "google-chrome"}
	if chosen := os.Getenv("MOORING_CHROMIUM"); chosen != "" {
		names = []string{chosen}
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	t.Fatalf("cannot find any of %q; install Chromium, or name it in MOORING_CHROMIUM", names)
	return ""
}

func startChromium(t *testing.T, path, dir string) *rod.Browser {
	g := NewWithT(t)
	args := []string{
		"--headless", "--disable-gpu", "--no-first-run", "--remote-debugging-port=0", "--user-data-dir=" + filepath.Join(dir, "chromium"),
		// Nothing leaves loopback.
		"--disable-quic", "--disable-background-networking", "--disable-component-update", "--disable-sync",
		"--no-proxy-server", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
	}
	if os.Geteuid() == 0 {
		args = append(args, "--no-sandbox") // It does not start as root otherwise.
	}
	log := process.Log(filepath.Join(dir, "chromium.log"))
	running, err := process.Start(process.Command{Path: path, Args: append(args, "about:blank"), Log: log})
	g.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(running.Stop)

	endpoint := regexp.MustCompile(`(ws://\S+)\n`)
	g.Eventually(log.Text).Should(MatchRegexp(endpoint.String()))
	browser := rod.New().ControlURL(endpoint.FindStringSubmatch(log.Text())[1]).NoDefaultDevice()
	g.Expect(browser.Connect()).To(Succeed())
	return browser
}

func (r rig) serve(t *testing.T, kubeconfig string, args ...string) *sandbox.Dashboard {
	t.Helper()
	dashboard, err := r.StartDashboard(t.Context(), kubeconfig, args...)
	NewWithT(t).Expect(err).NotTo(HaveOccurred())
	t.Cleanup(dashboard.Stop)
	return dashboard
}

func (r rig) admin() string { return r.Management.KubeconfigFile(sandbox.AdminUser) }

// tab is an open page, and the assertions of its test.
type tab struct {
	*WithT
	t    *testing.T
	page *rod.Page
}

// open opens an address. The test fails if the page throws, or breaks its content security policy.
func (r rig) open(t *testing.T, address string) tab {
	t.Helper()
	page, err := r.browser.Page(proto.TargetCreateTarget{})
	p := tab{NewWithT(t), t, page}
	p.Expect(err).NotTo(HaveOccurred())
	p.resize(1440, 900)
	_, err = page.EvalOnNewDocument(`window.faults = [];
		addEventListener("error", (event) => faults.push(event.error?.stack ?? event.message));
		addEventListener("unhandledrejection", (event) => faults.push(String(event.reason)));
		addEventListener("securitypolicyviolation", (event) => faults.push(event.violatedDirective));`)
	p.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() {
		defer func() { _ = page.Close() }()
		p.Expect(p.eval(`() => window.faults`)).To(BeEmpty())
	})
	p.visit(address)
	return p
}

func (p tab) visit(address string) {
	p.t.Helper()
	p.Expect(p.page.Navigate(address)).To(Succeed())
	p.Expect(p.page.Timeout(patience).WaitLoad()).To(Succeed())
}

func (p tab) resize(width, height int) {
	p.Expect(p.page.SetViewport(&proto.EmulationSetDeviceMetricsOverride{Width: width, Height: height, DeviceScaleFactor: 1})).To(Succeed())
}

// eval calls a function in the page. It is not subject to the page's policy.
func (p tab) eval(function string, args ...any) (any, error) {
	result, err := p.page.Timeout(patience).Eval(function, args...)
	if err != nil {
		return nil, err
	}
	return result.Value.Val(), nil
}

// await waits until what a function returns in the page is as expected.
func (p tab) await(expected OmegaMatcher, function string, args ...any) {
	p.t.Helper()
	p.Eventually(func() (any, error) { return p.eval(function, args...) }).Should(expected, "%s %v", function, args)
}

// sees waits until the first element of a selector holds all of the texts.
func (p tab) sees(selector string, texts ...string) {
	p.t.Helper()
	for _, text := range texts {
		p.await(ContainSubstring(text), `(selector) => document.querySelector(selector)?.textContent ?? ""`, selector)
	}
}

// seesAll waits until the texts of a selector's elements are as expected.
func (p tab) seesAll(selector string, expected OmegaMatcher) {
	p.t.Helper()
	p.await(expected, `(selector) => [...document.querySelectorAll(selector)].map((element) => element.textContent)`, selector)
}

func (p tab) hasFocusOn(id string) {
	p.t.Helper()
	p.await(Equal(id), `() => document.activeElement.id`)
}

func (p tab) element(selector string) *rod.Element {
	p.t.Helper()
	element, err := p.page.Timeout(patience).Element(selector)
	p.Expect(err).NotTo(HaveOccurred(), "%s", selector)
	return element
}

func (p tab) click(selector string) {
	p.t.Helper()
	p.Expect(p.element(selector).Click(proto.InputMouseButtonLeft, 1)).To(Succeed())
}

// fill replaces the text of a field.
func (p tab) fill(selector, text string) {
	p.t.Helper()
	p.Expect(p.element(selector).SelectAllText()).To(Succeed())
	p.Expect(p.element(selector).Input(text)).To(Succeed())
}

func (p tab) press(keys ...input.Key) {
	p.t.Helper()
	p.Expect(p.page.Keyboard.Type(keys...)).To(Succeed())
}

func (p tab) screenshot(name string) {
	p.t.Helper()
	if folder := os.Getenv("MOORING_SCREENSHOTS"); folder != "" {
		picture, err := p.page.Screenshot(false, nil)
		p.Expect(err).NotTo(HaveOccurred())
		p.Expect(os.WriteFile(filepath.Join(folder, name+".png"), picture, 0o600)).To(Succeed())
	}
}

// The selectors of what several tests look at.
const (
	rowNames    = ".rows .cluster strong"
	columnNames = ".header .profile strong"
	headline    = ".headline"
)

// cell selects a profile on a cluster in the matrix.
func cell(namespace, cluster, profile string) string {
	return `.delivery[href*="cluster=` + namespace + `%2F` + cluster + `&profile=` + profile + `"]`
}
