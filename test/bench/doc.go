// Command bench is `make bench`. It measures Mooring on real API servers, each
// figure beside its floor: the same server-side applies, made in the same run by
// a plain client with the hub's credentials.
//
//   - Rollout runs from creating the profile, with clusters registered and agents
//     up, until watches have seen every object on every cluster; and until Ready.
//   - Drift runs from the answer to a foreign write until a watch sees the object
//     as declared. Its floor is the one apply that undoes the same write.
//   - A chart runs from creating the profile, or from starting `helm install` for
//     all clusters at once, until watches have seen every object and a deployed
//     record. Both download it from a repository on loopback.
//   - Requests are all that hub and agents make, to any API server, until they fall
//     silent. They are counted from the audit logs.
//   - Memory is the resident set, read from /proc, so the benchmark needs Linux.
//
// Each placement gets a fresh fleet. A missed target shows in the table, and
// not in the exit status: timings depend on the machine.
package main
