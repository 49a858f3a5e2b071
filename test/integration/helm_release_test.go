package integration

import (
	"context"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = Describe("A Helm release", func() {
	var h *helmWorld
	BeforeEach(func(ctx context.Context) { h = newHelmWorld(ctx) })

	It("is installed, upgraded and removed as the Helm CLI sees it", func(ctx context.Context) {
		notes := map[string]string{"templates/NOTES.txt": "Welcome to {{ .Release.Name }}"}
		state := templatedConfig("state", `print .Release.Revision .Release.IsInstall .Release.IsUpgrade .Release.Service`)
		h.publishWith("app", "1.0.0", notes, templatedConfig("settings", ".Values.colour"), state, deployment("web", "web:1"), service("old"))
		h.publish("app", "2.0.0", templatedConfig("settings", ".Values.colour"), state, deployment("web", "web:2"))
		p := h.install(ctx, h.chart("app", `{values: "colour: red", options: {description: First, labels: {team: blue}}}`))
		p.awaitReady(ctx)
		h.awaitValue(ctx, "settings", "red")
		h.awaitValue(ctx, "state", "1 true falseHelm")
		Expect(h.helm(ctx, "list", "--selector=team=blue")).To(MatchRegexp(`app\s+%s\s+1\s.*deployed\s+app-1.0.0`, h.name))
		Expect(h.helm(ctx, "get", "all", "app")).To(And(ContainSubstring("colour: red"), ContainSubstring("Welcome to app"),
			ContainSubstring("# Source: app/templates/2.yaml"), ContainSubstring("DESCRIPTION: First")))
		Expect(p.summary(ctx)).To(HaveField("Status.Objects.Desired", BeEquivalentTo(4)))

		p.edit(ctx, withHelmCharts(h.chart("app", `{chartVersion: 2.0.0, values: "colour: green"}`)))
		p.awaitReady(ctx)
		h.awaitValue(ctx, "state", "2 false trueHelm")
		Expect(h.history(ctx, "app")).To(Equal("1 superseded, 2 deployed"))
		Expect(h.live(service("old")).lookUp(ctx)).To(beNotFound())

		p.delete(ctx)
		p.awaitGone(ctx)
		Expect(h.history(ctx, "app")).To(BeEmpty())
		Expect(h.live(deployment("web", "")).lookUp(ctx)).To(beNotFound())
	})
})
