package charts

import (
	"bytes"
	"cmp"
	"path"

	"github.com/ProtonMail/go-crypto/openpgp"
	"helm.sh/helm/v4/pkg/provenance"

	"mooring.dev/mooring/hub/source/tree"
)

// unpackSigned unpacks a chart that a key in the request's keyring has signed, under the
// file name given or else under the one that `helm package` would choose.
func unpackSigned(request Request, version, file string, archive, signature []byte) (tree.Files, error) {
	keys, err := openpgp.ReadKeyRing(bytes.NewReader(request.Keyring))
	if err != nil {
		keys, err = openpgp.ReadArmoredKeyRing(bytes.NewReader(request.Keyring))
	}
	if err != nil || len(keys) == 0 {
		return nil, tree.Invalid("keyring.gpg holds no OpenPGP key; write it with gpg --export")
	}
	name := path.Base(cmp.Or(request.Name, request.Repository.Path))
	signatory := provenance.Signatory{KeyRing: keys}
	if _, err := signatory.Verify(archive, signature, cmp.Or(file, name+"-"+version+".tgz")); err != nil {
		return nil, tree.Invalid("the chart's provenance does not verify: %v", err)
	}
	files, err := Unpack(archive)
	if err != nil {
		return nil, err
	}
	// The index is not signed, and could offer any chart of the same signer under this name.
	signed, err := readMetadata(files)
	if err != nil {
		return nil, err
	}
	if _, err := choose([]string{signed.Version}, version); err != nil || signed.Name != name {
		return nil, tree.Invalid("the signed chart is %s %s, not %s %s", signed.Name, signed.Version, name, version)
	}
	return files, nil
}
