//go:build browser

package browser

import (
	"testing"
	"time"

	"github.com/go-rod/rod/lib/input"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/test/sandbox"
)

// firstPaint resolves, after the frame that first has the matrix, to the milliseconds since the navigation began.
const firstPaint = `window.painted = new Promise((resolve) => new MutationObserver(() => {
	if (document.querySelector(".delivery")) setTimeout(() => resolve(Math.round(performance.now())));
}).observe(document, { childList: true, subtree: true }))`

func TestThousandClusters(t *testing.T) {
	r := newRig(t, sandbox.Options{})
	r.seed(t, 1000)
	started := time.Now()
	address := r.serve(t, r.admin()).Address
	p := r.open(t, address)
	p.sees(headline, "of 10,000 ready", "10 profiles on 1,000 clusters")
	t.Logf("from starting the command to the matrix: %s", time.Since(started).Round(time.Millisecond))

	p.Expect(p.page.EvalOnNewDocument(firstPaint)).Error().NotTo(HaveOccurred())
	p.visit(address)
	painted, err := p.eval(`() => painted`)
	p.Expect(err).NotTo(HaveOccurred())
	t.Logf("from opening the address to the matrix: %v ms", painted)
	p.screenshot("thousand")

	p.await(BeNumerically("<", 100), `() => document.querySelectorAll(".row").length`)
	p.Expect(p.element("#matrix").Focus()).To(Succeed())
	p.Expect(p.page.KeyActions().Press(input.ControlLeft).Type(input.End).Do()).To(Succeed())
	p.sees(".cursor", "us-east-999")
	p.seesAll(rowNames, ContainElement("us-east-995"))
	p.click(cell("fleet", "us-east-995", "velero"))
	p.sees("#detail", "velero on fleet/us-east-995")
	p.await(BeTrue(), `() => document.querySelector(".cursor").getBoundingClientRect().right <= document.getElementById("matrix").getBoundingClientRect().right`)

	p.Expect(p.element("#matrix").Hover()).To(Succeed())
	p.Expect(p.page.Mouse.Scroll(0, -17000, 1)).To(Succeed())
	p.seesAll(rowNames, ContainElement("eu-north-949"))

	p.click(".cause.failed")
	p.seesAll(rowNames, HaveLen(10))
	p.click(cell("fleet", "ap-south-4", "kyverno"))
	p.click("#session .tool")
	p.sees("#detail", "mooring why kyverno fleet/ap-south-4", "Only the hub's summary")
	p.screenshot("thousand-filtered")
	p.click(".clear")
	p.fill("#labels", "region=eu-west")
	p.sees(headline, "250 clusters")

	p.visit(address + "?view=drift&theme=dark")
	p.seesAll(".timeline li", HaveLen(100))
	p.screenshot("thousand-drift")
	p.click(".drifts .button")
	p.seesAll(".timeline li", HaveLen(151))
}
