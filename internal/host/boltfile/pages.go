package boltfile

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/fnv"
	"io"
	"slices"
)

// The layout of bbolt's pages, in version 2 of its file format. Numbers have the machine's byte order.
const (
	pageHeaderBytes   = 16 // id, flags, count of elements, count of overflow pages
	elementBytes      = 16
	bucketHeaderBytes = 16 // root page, or 0 if the page follows inline; sequence
	fileHeaderBytes   = 64

	branchFlag   = 0x01
	leafFlag     = 0x02
	freelistFlag = 0x10
	bucketFlag   = 0x01 // of a leaf's element
)

var native = binary.NativeEndian

// pages reads a bbolt file and trusts nothing in it. bbolt's own check panics on a goroutine of its own, and follows cycles.
type pages struct {
	file                        io.ReaderAt
	size                        uint64 // of one page
	root, freelist, count, txid uint64
	// used marks the pages that have been reached, of those that the file has.
	used []bool
	// overflows holds the first page and the overflow of long pages. They are marked last, so that a wrong length hides no page.
	overflows [][2]uint64
	// spare holds buffers for reuse.
	spare [][]byte
	// problem is the first of the faults in the structure, and err a failure to read.
	faults  int
	problem string
	err     error
}

// readHeader finds the later of the file's two headers that is intact, as bbolt does.
func readHeader(file io.ReaderAt, size int64) (*pages, error) {
	var p *pages
	for offset := int64(0); offset <= 16<<20; offset = max(2*offset, 1024) {
		var page [pageHeaderBytes + fileHeaderBytes]byte
		if _, err := file.ReadAt(page[:], offset); err == io.EOF {
			break
		} else if err != nil {
			return nil, err
		}
		header, sum := page[pageHeaderBytes:], fnv.New64a()
		sum.Write(header[:56])
		pageSize, txid := uint64(native.Uint32(header[8:])), native.Uint64(header[48:])
		valid := sum.Sum64() == native.Uint64(header[56:]) && pageSize >= 1024 && (offset == 0 || uint64(offset) == pageSize)
		if valid && (p == nil || txid > p.txid) {
			p = &pages{
				file: file, size: pageSize, txid: txid,
				root: native.Uint64(header[16:]), freelist: native.Uint64(header[32:]), count: native.Uint64(header[40:]),
			}
		}
	}
	if p == nil {
		return nil, fmt.Errorf("%w (it has no header)", ErrDamaged)
	}
	p.used = make([]bool, min(p.count, uint64(size)/p.size))
	if uint64(len(p.used)) < p.count {
		p.fault("it has %d of its %d bytes", size, p.count*p.size)
	}
	return p, nil
}

func (p *pages) fault(format string, args ...any) {
	p.faults++
	if p.problem == "" {
		p.problem = fmt.Sprintf(format, args...)
	}
}

func (p *pages) claim(id uint64) bool {
	if id < 2 || id >= uint64(len(p.used)) || p.used[id] {
		p.fault("page %d is out of range or used twice", id)
		return false
	}
	p.used[id] = true
	return true
}

// read returns a page with its overflow, or nil. No page is read twice, so every walk ends.
func (p *pages) read(id uint64) (page []byte) {
	if p.err != nil || !p.claim(id) {
		return nil
	}
	if n := len(p.spare); n > 0 {
		page, p.spare = p.spare[n-1], p.spare[:n-1]
	}
	page = slices.Grow(page[:0], int(p.size))[:p.size]
	if _, p.err = p.file.ReadAt(page, int64(id*p.size)); p.err != nil {
		return nil
	}
	if native.Uint64(page) != id {
		p.fault("page %d has another's number", id)
	}
	overflow := uint64(native.Uint32(page[12:]))
	if id+overflow >= uint64(len(p.used)) {
		p.fault("page %d is longer than the file", id)
		return page
	}
	if overflow > 0 {
		page = slices.Grow(page, int(overflow*p.size))[:(overflow+1)*p.size]
		_, p.err = p.file.ReadAt(page[p.size:], int64((id+1)*p.size))
		p.overflows = append(p.overflows, [2]uint64{id, overflow})
	}
	return page
}

// visitor is given a bucket's elements in order. What it is given is valid until it returns.
type visitor func(key, value []byte, isBucket bool)

// walkBucket visits what the value of a bucket's element stands for.
func (p *pages) walkBucket(value []byte, visit visitor) {
	if len(value) < bucketHeaderBytes {
		p.fault("a table's header is cut short")
	} else if root := native.Uint64(value); root != 0 {
		p.walk(root, nil, nil, visit)
	} else if inline := value[bucketHeaderBytes:]; len(inline) < pageHeaderBytes || native.Uint64(inline) != 0 || native.Uint16(inline[8:]) != leafFlag {
		p.fault("a table's header is wrong")
	} else {
		p.walkLeaf(0, inline, nil, nil, visit)
	}
}

// walk visits the elements below a page. Their keys lie from low up to high, which is nil for no limit.
func (p *pages) walk(id uint64, low, high []byte, visit visitor) {
	page := p.read(id)
	if page == nil {
		return
	}
	switch native.Uint16(page[8:]) {
	case leafFlag:
		p.walkLeaf(id, page, low, high, visit)
	case branchFlag:
		p.walkBranch(id, page, low, high, visit)
	default:
		p.fault("page %d is of no known kind", id)
	}
	p.spare = append(p.spare, page)
}

// elements returns how many a page has, as far as they fit.
func (p *pages) elements(id uint64, page []byte) int {
	count, most := int(native.Uint16(page[10:])), (len(page)-pageHeaderBytes)/elementBytes
	if count > most {
		p.fault("page %d has more rows than fit", id)
	}
	return min(count, most)
}

// span returns the bytes that the element at an offset points to, or nil.
func (p *pages) span(id uint64, page []byte, element int, position uint32, size uint64) []byte {
	start := uint64(element) + uint64(position)
	if size == 0 || start+size > uint64(len(page)) {
		p.fault("page %d has a row outside itself", id)
		return nil
	}
	return page[start : start+size]
}

func (p *pages) checkOrder(id uint64, key, previous, low, high []byte) {
	if bytes.Compare(key, low) < 0 || bytes.Compare(key, previous) <= 0 || high != nil && bytes.Compare(key, high) >= 0 {
		p.fault("page %d has keys out of order", id)
	}
}

func (p *pages) walkLeaf(id uint64, page, low, high []byte, visit visitor) {
	var previous []byte
	for i := range p.elements(id, page) {
		at := pageHeaderBytes + i*elementBytes
		flags, keyBytes := native.Uint32(page[at:]), uint64(native.Uint32(page[at+8:]))
		row := p.span(id, page, at, native.Uint32(page[at+4:]), keyBytes+uint64(native.Uint32(page[at+12:])))
		if row == nil {
			continue
		}
		if flags&^bucketFlag != 0 {
			p.fault("page %d has a row of no known kind", id)
		}
		p.checkOrder(id, row[:keyBytes], previous, low, high)
		previous = row[:keyBytes]
		visit(previous, row[keyBytes:], flags&bucketFlag != 0)
	}
}

func (p *pages) walkBranch(id uint64, page, low, high []byte, visit visitor) {
	keys := make([][]byte, p.elements(id, page), p.elements(id, page)+1)
	if len(keys) == 0 {
		p.fault("page %d leads nowhere", id)
	}
	var previous []byte
	for i := range keys {
		at := pageHeaderBytes + i*elementBytes
		keys[i] = p.span(id, page, at, native.Uint32(page[at:]), uint64(native.Uint32(page[at+4:])))
		p.checkOrder(id, keys[i], previous, low, high)
		previous = keys[i]
	}
	bounds := append(keys, high) //nolint:gocritic // keys keeps its length
	for i := range keys {
		p.walk(native.Uint64(page[pageHeaderBytes+i*elementBytes+8:]), bounds[i], bounds[i+1], visit)
	}
}

// claimFree precedes the walk, so that a wrong pointer never leads to rows of an earlier commit. A page that is both in use
// and free would also be overwritten.
func (p *pages) claimFree() {
	page := p.read(p.freelist)
	if page == nil {
		return
	}
	count, ids := uint64(native.Uint16(page[10:])), page[pageHeaderBytes:]
	if count == 0xFFFF {
		count, ids = native.Uint64(ids), ids[8:]
	}
	if native.Uint16(page[8:]) != freelistFlag || count > uint64(len(ids)/8) {
		p.fault("its list of free pages is unreadable")
		return
	}
	for i := range count {
		p.claim(native.Uint64(ids[8*i:]))
	}
}

// claimOverflows follows the walk.
func (p *pages) claimOverflows() {
	for _, run := range p.overflows {
		for i := range run[1] {
			p.claim(run[0] + 1 + i)
		}
	}
}
