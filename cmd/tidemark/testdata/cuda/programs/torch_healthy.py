"""Sound uses of PyTorch, in which tidemark watch must find nothing. The argument names one."""

import sys

import torch
from torch.profiler import ProfilerActivity
from torch.utils.data import DataLoader, TensorDataset


def train() -> None:
    features = torch.randn(4096, 32)
    data = TensorDataset(features, features.sum(dim=1, keepdim=True))
    loader = DataLoader(data, batch_size=32, num_workers=2, pin_memory=True)
    model = torch.nn.Sequential(torch.nn.Linear(32, 64), torch.nn.ReLU(), torch.nn.Linear(64, 1)).cuda()
    optimizer = torch.optim.SGD(model.parameters(), lr=0.01)
    main, upload = torch.cuda.current_stream(), torch.cuda.Stream()
    for _ in range(2):
        for batch in loader:
            with torch.cuda.stream(upload):
                inputs, targets = (tensor.cuda(non_blocking=True) for tensor in batch)
            main.wait_stream(upload)
            inputs.record_stream(main)
            targets.record_stream(main)
            loss = torch.nn.functional.mse_loss(model(inputs), targets)
            optimizer.zero_grad()
            loss.backward()
            optimizer.step()
        print(f"{loss.item():.4f}")


def step(x: torch.Tensor) -> torch.Tensor:
    """Keeps to small whole numbers, which every choice of kernels adds up exactly."""
    return (x * 3 + x.sum(dim=1, keepdim=True) + 1) % 17


def start() -> torch.Tensor:
    return (torch.arange(64 * 64, device="cuda") % 13).float().reshape(64, 64)


def graph() -> None:
    x, side = start(), torch.cuda.Stream()
    step(x)  # loads the kernels
    captured = torch.cuda.CUDAGraph()
    with torch.cuda.graph(captured):
        for _ in range(20):
            side.wait_stream(torch.cuda.current_stream())
            with torch.cuda.stream(side):
                x.add_(1)
            torch.cuda.current_stream().wait_stream(side)
            x.copy_(step(x))
    for _ in range(200):
        captured.replay()
    print(x.sum().item())


def run_compiled(mode: str) -> None:
    compiled, x = torch.compile(step, mode=mode), start()
    for _ in range(200):
        torch.compiler.cudagraph_mark_step_begin()
        x = compiled(x).clone()  # the next replay overwrites a graph's output
    print(x.sum().item())


def compile_default() -> None:
    run_compiled("default")


def compile_to_graphs() -> None:
    run_compiled("reduce-overhead")


def profile() -> None:
    x = start()
    with torch.profiler.profile(activities=[ProfilerActivity.CPU, ProfilerActivity.CUDA]) as profiler:
        for _ in range(50):
            x = step(x)
        torch.cuda.synchronize()
    saw_gpu = any(event.device_type == torch.autograd.DeviceType.CUDA for event in profiler.events())
    print(x.sum().item(), saw_gpu)


if __name__ == "__main__":
    torch.manual_seed(1)
    globals()[sys.argv[1]]()
