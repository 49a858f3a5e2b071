package remote

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
	. "github.com/onsi/gomega"

	"mooring.dev/mooring/hub/source/tree"
)

// packOf returns a pack with one object, which claims a size.
func packOf(sort plumbing.ObjectType, size uint64, body []byte) []byte {
	pack := append([]byte("PACK\x00\x00\x00\x02\x00\x00\x00\x01"), 0x80|byte(sort)<<4|byte(size&15))
	pack = binary.AppendUvarint(pack, size>>4)
	if sort == plumbing.REFDeltaObject {
		pack = append(pack, plumbing.ZeroHash[:]...)
	}
	buffer := bytes.NewBuffer(pack)
	writer := zlib.NewWriter(buffer)
	_, _ = writer.Write(body)
	_ = writer.Close()
	return buffer.Bytes()
}

func TestPacksAreMeasuredBeforeTheyAreHeld(t *testing.T) {
	g := NewWithT(t)
	g.Expect(measurePack(packOf(plumbing.BlobObject, 1, []byte("x")))).To(Succeed())
	g.Expect(measurePack(packOf(plumbing.BlobObject, tree.MaxBytes+1, nil))).To(MatchError(ContainSubstring("256 MiB")))
	g.Expect(measurePack(packOf(plumbing.BlobObject, 1, make([]byte, 1<<20)))).To(MatchError(ContainSubstring("damaged")))
	delta := binary.AppendUvarint([]byte{1}, tree.MaxBytes+1)
	g.Expect(measurePack(packOf(plumbing.REFDeltaObject, uint64(len(delta)), delta))).To(MatchError(ContainSubstring("256 MiB")))
}
