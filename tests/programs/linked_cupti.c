/* A program that is linked to CUPTI, as PyTorch is, and subscribes once CUDA has started. */
int cuInit(unsigned flags);
int cuptiSubscribe(void **subscriber, void (*callback)(void), void *user);

static void ignore(void)
{
}

int main(void)
{
    void *subscriber;

    return cuInit(0) != 0 ? 1 : cuptiSubscribe(&subscriber, ignore, 0);
}
