package packaging

import (
	"net/http"
	"os"
	"regexp"
	"strings"

	. "github.com/onsi/gomega"
)

func (s site) chartFile(name string) string {
	s.t.Helper()
	data, err := os.ReadFile(s.path("charts", "mooring", "files", name))
	return s.must(string(data), err)
}

// scrape returns a function that reads a hub's metrics with the account that testMetricsAccess made.
func (s site) scrape(h hub) func() (string, error) {
	token := s.token("scraper")
	return func() (string, error) {
		got, err := get(h.metrics, token)
		return got.Body, err
	}
}

func (s site) testMetricsAccess(h hub) {
	s.kubectl("create", "serviceaccount", "scraper", "-n", home)
	token := s.token("scraper")
	s.Expect(get(h.metrics, "")).To(Equal(answer{http.StatusUnauthorized, "Unauthorized\n"}))
	s.Expect(get(h.metrics, "made-up")).To(Equal(answer{http.StatusUnauthorized, "Unauthorized\n"}))
	s.Expect(get(h.metrics, token)).To(Equal(answer{http.StatusForbidden, "Forbidden\n"}))

	s.kubectl("create", "clusterrolebinding", "scraper", "--clusterrole=mooring-metrics-reader", "--serviceaccount="+home+":scraper")

	for _, line := range []string{
		`mooring_clusters{state="ready"} 1`,
		`mooring_clusters{state="unreachable"} 0`,
		`mooring_deliveries{state="ready"} 1`,
		`mooring_drift_total{kind="ConfigMap",outcome="Repaired"} 1`,
		`mooring_repair_duration_seconds_count 1`,
		`mooring_rollouts_started_total 1`,
		`mooring_rollout_duration_seconds_count 1`,
	} {
		s.Eventually(func() ([]string, error) {
			body, err := s.scrape(h)()
			return regexp.MustCompile(`(?m)^mooring_.*$`).FindAllString(body, -1), err
		}).Should(ContainElement(line))
	}
	body := s.must(s.scrape(h)())
	s.Expect(body).To(MatchRegexp(`mooring_requests_total\{code="2xx",method="PATCH",target="workload"\}`))
	s.Expect(body).To(MatchRegexp(`mooring_requests_total\{code="2xx",method="PUT",target="management"\}`))
	s.Expect(body).NotTo(MatchRegexp(`="[^"]*(127\.0\.0\.1|\beast\b|\baddons\b)`), "a label grows with the fleet")
}

func (s site) testMetricNames(h hub) {
	served := s.must(s.scrape(h)())
	names := regexp.MustCompile(`\b(?:mooring|process)_\w+`)
	manual, err := os.ReadFile(s.path("docs", "operations.md"))
	s.Expect(err).NotTo(HaveOccurred())
	for _, file := range []string{"dashboard.json", "alerts.yaml"} {
		named := names.FindAllString(s.chartFile(file), -1)
		s.Expect(named).NotTo(BeEmpty())
		for _, name := range named {
			s.Expect(regexp.MustCompile(`(?m)^`+name+`[ {]`).MatchString(served)).To(BeTrue(), "%s names %s, which is not served", file, name)
		}
	}
	for line := range strings.Lines(served) {
		if words := strings.Fields(line); strings.HasPrefix(line, "# TYPE mooring_") {
			s.Expect(string(manual)).To(ContainSubstring("`" + words[2] + "`"))
		}
	}
}
