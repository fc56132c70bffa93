// The simulated part of AscendCL, declared for the simulator and for the C
// programs that test against it.
#pragma once
#include <stddef.h>
#include <stdint.h>

typedef struct context *aclrtContext;
typedef struct stream *aclrtStream;
typedef struct event *aclrtEvent;

int aclInit(const char *config);
int aclFinalize(void);
const char *aclGetRecentErrMsg(void);
const char *aclrtGetSocName(void);
int aclrtSetDevice(int32_t device);
int aclrtResetDevice(int32_t device);
int aclrtCreateContext(aclrtContext *, int32_t device);
int aclrtDestroyContext(aclrtContext);
int aclrtSetCurrentContext(aclrtContext);

int aclrtCreateStream(aclrtStream *);
int aclrtDestroyStream(aclrtStream);
int aclrtSynchronizeStream(aclrtStream);
int aclrtSynchronizeStreamWithTimeout(aclrtStream, int32_t ms);
int aclrtLaunchHostFunc(aclrtStream, void (*)(void *), void *data);

enum { ACL_EVENT_SYNC = 1, ACL_EVENT_CAPTURE_STREAM_PROGRESS = 2, ACL_EVENT_TIME_LINE = 8 };
int aclrtCreateEvent(aclrtEvent *);
int aclrtCreateEventWithFlag(aclrtEvent *, uint32_t flags);
int aclrtCreateEventExWithFlag(aclrtEvent *, uint32_t flags);
int aclrtDestroyEvent(aclrtEvent);
int aclrtRecordEvent(aclrtEvent, aclrtStream);
int aclrtResetEvent(aclrtEvent, aclrtStream);
int aclrtStreamWaitEvent(aclrtStream, aclrtEvent);
int aclrtQueryEventStatus(aclrtEvent, int *status);
int aclrtQueryEventWaitStatus(aclrtEvent, int *status);
int aclrtSynchronizeEvent(aclrtEvent);
int aclrtGetEventAvailNum(uint32_t *count);

// Not AscendCL's: aclsimStall queues work that takes ms, or with a negative ms
// until aclsimResume is called.
int aclsimStall(aclrtStream, int ms);
void aclsimResume(void);
