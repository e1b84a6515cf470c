#ifdef __cplusplus
extern "C" {
#endif

// The engine defines this. It is called only if the library finds a bug in itself, with a message that ends
// in a zero, and must not return: log, and then abort or reset. The shared library has one of its own, which
// prints to stderr and aborts; on ELF systems the program's takes its place.
void mesh_on_panic(const char *message);

// Borrows `len` bytes.
static inline MeshBytes mesh_bytes(const void *data, size_t len) {
    MeshBytes bytes;
#ifdef __cplusplus
    bytes.data = static_cast<const uint8_t *>(data);
#else
    bytes.data = data;
#endif
    bytes.len = len;
    return bytes;
}

// Borrows text up to its final zero. Null is empty.
static inline MeshBytes mesh_text(const char *text) {
    size_t len = 0;
    while (text && text[len]) len++;
    return mesh_bytes(text, len);
}

#ifdef __cplusplus
}  // extern "C"
#endif
