package source

import "flag"

// Tenancy is what the administrator allows to every Profile.
type Tenancy struct{}

// Bind defines a flag for each setting.
func (*Tenancy) Bind(*flag.FlagSet) {}
