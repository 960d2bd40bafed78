/* The loader reads every library's symbols and relocations once, used or not. */
#pragma once

/* Unmaps those pages, a MiB with OpenSSL linked. Any that is needed again is simply read back. */
void release_loader_pages(void);
