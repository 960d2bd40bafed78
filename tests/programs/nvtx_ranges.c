/* Every way to make a range with NVIDIA's own header, which checks our declarations of NVTX. */
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>

#define ATTRIBUTES(type, member, value)                                \
    (&(nvtxEventAttributes_t){.version = NVTX_VERSION,                 \
                              .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,   \
                              .messageType = NVTX_MESSAGE_TYPE_##type, \
                              .message.member = (value)})

static void *in_thread(void *domain)
{
    nvtxDomainRangePushEx(domain, ATTRIBUTES(ASCII, ascii, "library"));
    nvtxDomainRangePop(domain);
    nvtxRangePushA("own");
    nvtxRangePop();
    return NULL;
}

int main(void)
{
    nvtxDomainHandle_t net = nvtxDomainCreateA("net"), wide = nvtxDomainCreateW(L"wide");
    nvtxStringHandle_t send = nvtxDomainRegisterStringA(net, "send");

    nvtxRangePushA("a");
    nvtxRangePushW(L"é€\U0001f600");
    nvtxRangePop();
    nvtxDomainRangePushEx(net, ATTRIBUTES(REGISTERED, registered, send));
    nvtxRangePop(); /* of "a", since each domain has its own stack */
    nvtxDomainRangePop(net);
    nvtxRangePushEx(ATTRIBUTES(UNICODE, unicode, L"ex"));
    pthread_t thread;
    pthread_create(&thread, NULL, in_thread, net);
    pthread_join(thread, NULL);
    nvtxRangePop();

    nvtxRangeId_t first = nvtxRangeStartA("first"), second = nvtxRangeStartW(L"second");
    nvtxRangeEnd(first);
    nvtxRangeEnd(second);
    nvtxRangeEnd(second);
    nvtxRangeEnd(nvtxRangeStartEx(ATTRIBUTES(ASCII, ascii, "third")));
    nvtxStringHandle_t fourth = nvtxDomainRegisterStringW(wide, L"fourth");
    nvtxDomainRangeEnd(wide,
                       nvtxDomainRangeStartEx(wide, ATTRIBUTES(REGISTERED, registered, fourth)));
    for (int i = 0; i < 100; i++)
        nvtxRangePushA("deep");
    for (int i = 0; i < 100; i++)
        nvtxRangePop();
    return nvtxRangePop() >= 0;
}
