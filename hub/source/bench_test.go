package source

import (
	"testing"

	"mooring.dev/mooring/api/v1alpha1"
	"mooring.dev/mooring/test/servers"
)

// BenchmarkRepeatedPass is the cost of asking again for a chart that is held.
func BenchmarkRepeatedPass(b *testing.B) {
	server := servers.NewChartRepository(servers.Options{})
	defer server.Close()
	if err := server.Add(app("1.0.0")); err != nil {
		b.Fatal(err)
	}
	woken := make(chan User, 1)
	store := NewStore(b.Context(), Config{Wake: func(user User) { woken <- user }})
	chart := v1alpha1.HelmChart{RepositoryURL: server.URL, ChartName: "app", ChartVersion: "1.0.0"}
	pass := func() error {
		reading := store.Begin(User{})
		defer reading.End()
		_, err := reading.Chart(b.Context(), chart, "fleet")
		return err
	}
	if pass() != nil {
		<-woken
	}
	for b.Loop() {
		if err := pass(); err != nil {
			b.Fatal(err)
		}
	}
}
