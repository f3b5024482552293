"""Takes one step of TRL's GRPOTrainer with Steelyard's reward, and writes what TRL logged to answer.json.

The model is tiny and random, and knows two words, of which one is right.
"""

import json
from pathlib import Path

import steelyard
from datasets import Dataset
from tokenizers import Tokenizer, models
from transformers import GPT2Config, GPT2LMHeadModel, PreTrainedTokenizerFast
from trl import GRPOConfig, GRPOTrainer

words = Tokenizer(models.WordLevel({"<end>": 0, "yes": 1, "no": 2}, unk_token="no"))
tokenizer = PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", pad_token="<end>")
tokenizer.chat_template = "{% for message in messages %}{{ message['content'] }}{% endfor %}"
config = GPT2Config(vocab_size=3, n_embd=8, n_layer=1, n_head=1, bos_token_id=0, eos_token_id=0)
GPT2LMHeadModel(config).save_pretrained("model")
said: list[str] = []


def witness(completions: list[list[dict[str, str]]], **_: object) -> list[float]:
    said.extend(completion[0]["content"] for completion in completions)
    return [0.0] * len(completions)


with steelyard.Grader("quiz.yaml") as grader:
    trainer = GRPOTrainer(
        "model",
        reward_funcs=[steelyard.TRLReward(grader), witness],
        train_dataset=Dataset.from_list(grader.prompts()),
        processing_class=tokenizer,
        args=GRPOConfig(
            "out",
            max_steps=1,
            logging_steps=1,
            per_device_train_batch_size=32,
            num_generations=32,
            max_completion_length=1,
            use_cpu=True,
            bf16=False,
            save_strategy="no",
        ),
    )
    trainer.train()
Path("answer.json").write_text(
    json.dumps({"said": said, "reward": trainer.state.log_history[0]["rewards/steelyard/mean"]})
)
