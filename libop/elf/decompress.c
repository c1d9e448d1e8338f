// SPDX-License-Identifier: GPL-2.0-or-later
#include "libop/elf/decompress.h"

#include <lzma.h>
#include <zlib.h>
#include <zstd.h>

#include "libop/base/file.h"
#include "libop/base/text.h"

enum {
	COMPRESS_ZSTD = 2, /* ELFCOMPRESS_ZSTD, which <elf.h> has only from glibc 2.37 */
	/* xz -9 reserves 65 MB, but touches no more than it writes. */
	DECODER_MEMORY_MAX = 128 << 20,
	MAGIC_SIZE = 4,
};

/* One decoder. All three codecs use zstd's types to describe their buffers. */
struct stream {
	union {
		lzma_stream xz;
		z_stream gzip;
		ZSTD_DStream *zstd;
	};
	ZSTD_inBuffer in;
	ZSTD_outBuffer out;
	bool ended;
};

static bool xz_start(struct stream *s)
{
	return lzma_stream_decoder(&s->xz, DECODER_MEMORY_MAX, 0) == LZMA_OK;
}

static bool xz_step(struct stream *s)
{
	s->xz.next_in = (const uint8_t *)s->in.src + s->in.pos;
	s->xz.avail_in = s->in.size - s->in.pos;
	s->xz.next_out = s->out.dst;
	s->xz.avail_out = s->out.size;

	lzma_ret result = lzma_code(&s->xz, LZMA_RUN);

	s->in.pos = s->in.size - s->xz.avail_in;
	s->out.pos = s->out.size - s->xz.avail_out;
	s->ended = result == LZMA_STREAM_END;
	return s->ended || result == LZMA_OK;
}

static void xz_end(struct stream *s)
{
	lzma_end(&s->xz);
}

static bool gzip_start(struct stream *s)
{
	return inflateInit2(&s->gzip, 16 + MAX_WBITS) == Z_OK;
}

static bool gzip_step(struct stream *s)
{
	s->gzip.next_in = (Bytef *)s->in.src + s->in.pos;
	s->gzip.avail_in = (uInt)(s->in.size - s->in.pos);
	s->gzip.next_out = s->out.dst;
	s->gzip.avail_out = (uInt)s->out.size;

	int result = inflate(&s->gzip, Z_NO_FLUSH);

	s->in.pos = s->in.size - s->gzip.avail_in;
	s->out.pos = s->out.size - s->gzip.avail_out;
	s->ended = result == Z_STREAM_END;
	return s->ended || result == Z_OK;
}

static void gzip_end(struct stream *s)
{
	inflateEnd(&s->gzip);
}

static bool zstd_start(struct stream *s)
{
	s->zstd = ZSTD_createDStream();
	return s->zstd;
}

static bool zstd_step(struct stream *s)
{
	size_t result = ZSTD_decompressStream(s->zstd, &s->out, &s->in);

	s->ended = !result;
	return !ZSTD_isError(result);
}

static void zstd_end(struct stream *s)
{
	ZSTD_freeDStream(s->zstd);
}

static const struct codec {
	const char *magic;
	bool (*start)(struct stream *s);
	bool (*step)(struct stream *s);
	void (*end)(struct stream *s);
} codecs[] = {
	{ "\xfd\x37\x7a\x58", xz_start, xz_step, xz_end },
	{ "\x1f\x8b", gzip_start, gzip_step, gzip_end },
	{ "\x28\xb5\x2f\xfd", zstd_start, zstd_step, zstd_end },
};

static const struct codec *codec_at(int fd, uint64_t offset)
{
	char magic[MAGIC_SIZE];

	if (!op_read_at(fd, offset, magic, sizeof(magic)))
		return NULL;
	for (const struct codec *c = codecs; c < codecs + OP_ARRAY_SIZE(codecs); c++)
		if (!memcmp(magic, c->magic, strlen(c->magic)))
			return c;
	return NULL;
}

bool op_is_compressed(int fd)
{
	return codec_at(fd, 0);
}

static op_must_check struct op_error *decompress_to(const struct codec *codec, struct stream *s,
						    int from, struct op_span span, uint64_t limit,
						    int to)
{
	uint8_t in[OP_WINDOW_SIZE], out[OP_WINDOW_SIZE];

	for (uint64_t read = 0, written = 0; !s->ended; written += s->out.pos) {
		if (s->in.pos == s->in.size) {
			s->in = (ZSTD_inBuffer){ in, op_min(sizeof(in), span.size - read), 0 };
			if (!op_read_at(from, span.offset + read, in, s->in.size))
				return op_error_corrupt("the compressed data is cut short");
			read += s->in.size;
		}
		s->out = (ZSTD_outBuffer){ out, sizeof(out), 0 };
		if (!codec->step(s) || (!s->ended && !s->in.size && !s->out.pos))
			return op_error_corrupt("the compressed data is damaged");
		if (written + s->out.pos > limit)
			return op_error_new(EFBIG, NULL, "it unpacks to more than %llu MB",
					    (unsigned long long)limit >> 20);
		if (!op_write_all(to, out, s->out.pos))
			return op_error_os(errno, NULL, "cannot unpack it");
	}
	return NULL;
}

struct op_error *op_decompress(int fd, struct op_span span, uint64_t limit, int *out)
{
	const struct codec *codec = codec_at(fd, span.offset);
	op_auto_close int to = op_memory_file(NULL, 0);
	struct stream stream;

	memset(&stream, 0, sizeof(stream));
	if (to < 0)
		return op_error_os(errno, NULL, "cannot unpack it");
	if (!codec)
		return op_error_corrupt("the compressed data is damaged");
	OP_TRY_ALLOC(codec->start(&stream));

	struct op_error *err = decompress_to(codec, &stream, fd, span, limit, to);

	codec->end(&stream);
	if (!err)
		*out = op_take_fd(to);
	return err;
}

bool op_elf_is_compressed(const struct op_elf_section *section)
{
	return (section->flags & SHF_COMPRESSED) || op_starts_with(section->name, ".zdebug");
}

/* A linker may have joined several zlib streams into one section. */
static bool inflate_zlib(uint8_t *to, size_t size, struct op_reader *from)
{
	for (size_t done = 0; done < size;) {
		uLong written = size - done, read = op_reader_left(from);

		if (uncompress2(to + done, &written, from->data + from->off, &read) != Z_OK)
			return false;
		op_read_bytes(from, read);
		done += written;
	}
	return true;
}

void *op_elf_inflate(const struct op_elf *elf, const struct op_elf_section *section, uint64_t limit,
		     uint64_t *size)
{
	op_auto_free uint8_t *compressed = op_elf_load(elf, section->span, limit);
	struct op_reader r = op_reader_of(compressed, compressed ? section->span.size : 0);
	uint32_t type = ELFCOMPRESS_ZLIB;

	if (section->flags & SHF_COMPRESSED) {
		r.big_endian = elf->big_endian;
		type = op_read_u32(&r);
		op_read_bytes(&r, elf->word_size - 4); /* ch_reserved */
		*size = op_read_uint(&r, elf->word_size);
		op_read_bytes(&r, elf->word_size); /* ch_addralign */
	} else {
		const char *magic = op_read_bytes(&r, 4);

		if (!magic || memcmp(magic, "ZLIB", 4) != 0)
			return NULL;
		r.big_endian = true;
		*size = op_read_u64(&r);
	}

	op_auto_free uint8_t *bytes = !r.failed && *size <= limit ? malloc(*size + 1) : NULL;

	if (bytes && type == ELFCOMPRESS_ZLIB && inflate_zlib(bytes, *size, &r))
		return op_take(bytes);
	if (bytes && type == COMPRESS_ZSTD &&
	    ZSTD_decompress(bytes, *size, r.data + r.off, op_reader_left(&r)) == *size)
		return op_take(bytes);
	return NULL;
}
